from evals import checker, desk  # noqa: F401
from pools import one_grader  # noqa: F401
from viewed import _trained, audit, evals, pool, run, view  # noqa: F401

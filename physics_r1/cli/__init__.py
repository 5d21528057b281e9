"""The `physics-r1` program: one file a command, which parses, calls and prints.

Commands import what they need when they run, so that `--help` is quick.
"""

import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any, TextIO

import typer
from typer.core import TyperGroup

from data_gen.errors import InputError
from physics_r1.cli.audit import audit
from physics_r1.cli.compare import WithSets, compare
from physics_r1.cli.curriculum import curriculum
from physics_r1.cli.doctor import doctor
from physics_r1.cli.eval import evaluate
from physics_r1.cli.export import export
from physics_r1.cli.generate import generate
from physics_r1.cli.grade import grade
from physics_r1.cli.import_ import import_
from physics_r1.cli.pool import pool
from physics_r1.cli.prefetch import prefetch
from physics_r1.cli.report import report
from physics_r1.cli.serve import serve
from physics_r1.cli.status import status
from physics_r1.cli.submit import PASS_ON, WORDS, submit, submit_curriculum, submit_eval, submit_pool
from physics_r1.cli.table import table
from physics_r1.cli.train import train
from physics_r1.cli.verify import verify
from physics_r1.cli.view import view
from physics_r1.runtime.errors import RunError, Stopped, exit_status
from physics_r1.runtime.gpus import require_job_gpus
from physics_r1.runtime.outputs import file_errors


class TwoWordCommands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        ctx.meta[WORDS], name = list(args), " ".join(args[:2])
        return super().resolve_command(ctx, [name, *args[2:]] if name in self.commands else args)


def _with_job_gpus(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that may run a model. `train` makes the same check itself, once it listens for signals."""

    @functools.wraps(command)
    def checked(**options: Any) -> None:
        if not options.get("dry_run"):
            require_job_gpus()
        command(**options)

    return checked


app = typer.Typer(
    cls=TwoWordCommands,
    help="Teach a vision-language model physics by reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print(f"physics-r1 {metadata.version('physics-r1')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(train)
app.command(context_settings={"ignore_unknown_options": True})(submit)
for command in (status, prefetch, doctor, _with_job_gpus(serve), export, grade, generate, verify):
    app.command()(command)
app.command("import")(import_)
app.command()(_with_job_gpus(audit))
app.command()(_with_job_gpus(curriculum))
app.command()(_with_job_gpus(pool))
app.command("eval")(_with_job_gpus(evaluate))
app.command("submit eval", context_settings=PASS_ON)(submit_eval)
app.command("submit curriculum", context_settings=PASS_ON)(submit_curriculum)
app.command("submit pool", context_settings=PASS_ON)(submit_pool)
app.command(cls=WithSets)(compare)
app.command()(table)
app.command()(report)
app.command()(view)


class _NamedOutput:
    """Standard output, which says that it is the one that cannot be written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._watched():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._watched():
            self._stream.flush()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = f"standard output ({os.path.realpath('/dev/stdout')})"
            # Or Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has all that it wants.
                sys.exit(1)
            raise OSError(error.errno, error.strerror, name) from None


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Compute nodes often have an ASCII locale.
    try:
        with file_errors(), redirect_stdout(_NamedOutput(sys.stdout)) as output:
            try:
                app(prog_name="physics-r1")
            finally:
                output.flush()
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(exit_status(error))
    except Stopped as stop:
        sys.exit(exit_status(stop))

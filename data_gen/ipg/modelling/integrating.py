"""Integrates a motion up to the next border, where the law of force changes."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.integrate import solve_ivp


def until_outside(
    rates: Callable[[float, np.ndarray], Sequence[float]],
    state: np.ndarray,
    box: Sequence[Sequence[float]],
    longest: float,
    step: float = np.inf,
) -> tuple[np.ndarray, float]:
    """The state and the time at which one of the first entries of the state leaves its range in `box`."""

    def margin(time: float, now: np.ndarray) -> float:
        # It starts on a border, which must not count as leaving.
        return min(min(x - low, high - x) for x, (low, high) in zip(now, box, strict=False)) + 1e-10

    margin.terminal = True  # type: ignore[attr-defined]
    state = state.copy()
    state[: len(box)] = np.clip(state[: len(box)], *np.transpose(box))
    run = solve_ivp(rates, (0, longest), state, "DOP853", events=margin, max_step=step, rtol=1e-7, atol=1e-9)
    return run.y[:, -1], run.t[-1]

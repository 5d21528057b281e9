"""Collisions, and extended bodies as sums of small parts."""

import numpy as np

from simulations.engine import (
    along,
    collide,
    fly,
    follow,
    inertia,
    move,
    push_apart,
    root,
    simulation,
    slices,
    slide,
    stopped,
    tied,
    towards,
    work,
)


def _balance_point(places, masses):
    return root(lambda pivot: np.sum((np.array(places) - pivot) * masses), -10, 10)


@simulation
def beads_on_a_rod(s):
    return {"x": _balance_point([s.x1, s.x2, s.x3], [s.m1, s.m2, s.m3])}


@simulation
def dumbbell(s):
    return {"x": _balance_point([0, s.d], [s.m1, s.m2])}


@simulation
def drilled_disc(s):
    x = slices(-s.R, s.R, 20_000)
    strips = np.sqrt(s.R**2 - x**2) - np.sqrt(np.maximum(0, s.r**2 - (x - s.d) ** 2))
    return {"x": -_balance_point(x, strips)}


@simulation
def walking_on_a_raft(s):
    def rate(t, y):
        return y[2], y[3], 20 / s.m, -20 / s.M

    return {"x": -follow(rate, [0, 0, 0, 0], lambda t, y: s.L - (y[0] - y[1]))[1][1]}


@simulation
def bouncing_ball(s):
    down = move(s.g, distance=s.h).v
    up = -collide(s.m, down, 1e12, restitution=s.e)[0]
    force = root(lambda force: move(force / s.m, -down, time=s.t).v - up, 0, 1e5)
    return {"v": up, "F": force, "J": stopped(s.m, down)[1] + stopped(s.m, up)[1]}


@simulation
def head_on(s):
    v = collide(s.m1, s.u1, s.m2, -s.u2, restitution=0)[0]
    return {"v": v, "Q": stopped(s.m1, s.u1)[0] + stopped(s.m2, s.u2)[0] - stopped(s.m1 + s.m2, v)[0]}


@simulation
def shot_through(s):
    def drag(t, y):
        return -(y[0] - y[1]) / s.m1, (y[0] - y[1]) / s.m2

    v = follow(drag, [s.u, 0], lambda t, y: y[0] - s.v1)[1][1]
    string = 20
    arc = move(lambda state: -s.g * np.sin(state.x / string), v).x
    return {"v2": v, "h": (1j * string * (1 - towards(arc / string))).imag}


@simulation
def skaters(s):
    v = push_apart(s.m1, s.v1, s.m2)
    return {"v2": v, "d": move(slide(s.m2, s.g, mu=s.mu)[0], v).x}


@simulation
def rocket_burn(s):
    """The exhaust leaves in many small puffs."""
    step = s.t / 20_000
    kicks = s.q * step * s.u / (s.m0 - s.q * slices(0, s.t, 20_000))
    return {"v": kicks.sum(), "F": s.m0 * kicks[0] / step}


def _couple(first, omega, second):
    """The common angular speed, once friction has stopped the slipping."""
    return follow(lambda t, y: (-1 / first, 1 / second), [omega, 0], lambda t, y: y[0] - y[1])[1][0]


@simulation
def spun_up(s):
    own = inertia(next(shape for shape in ("disc", "sphere", "hoop") if s.says(shape)), s.m, s.r)
    end = move(alpha := s.F * s.r / own, time=s.t)
    seen = {"alpha": alpha, "omega": end.v, "turned": end.x, "K": work(s.F, alpha * s.r, time=s.t)}
    both = _couple(own, end.v, s.I_wheel)
    return seen | {"omega_both": both, "K_both": stopped(own + s.I_wheel, both)[0]}


@simulation
def roundabout(s):
    own = inertia("disc", s.M, s.R)
    energy, momentum = stopped(own, s.omega1)
    _, (omega, v) = follow(lambda t, y: (-s.r / own, 1 / s.m), [s.omega1, 0], lambda t, y: y[0] * s.r - y[1])
    return {"I1": own, "K": energy, "L": momentum, "omega": omega, "v": v}


@simulation
def rolling_down(s):
    angle, length = (s.theta, s.d) if s.has("theta") else (0.3, s.h / np.sin(0.3))
    own = inertia("sphere" if s.says("sphere") else "disc", 2, s.r)
    a, alpha, _ = tied([2, own], [along(-2j * s.g, towards(-angle)), 0], [-1, s.r])
    end = move(a, distance=length)
    return {"a": a, "v": end.v, "omega": move(alpha, time=end.t).v, "x_land": fly(s.g, end.v, s.H).x.real}


@simulation
def well_drum(s):
    a, alpha, tension = tied([s.m, s.I], [s.m * s.g, 0], [-1, s.r])
    end = move(a, distance=s.h)
    return {"a": a, "T": tension, "v": end.v, "omega": move(alpha, time=end.t).v}


def _torque(places, forces):
    return np.sum(np.conj(places) * forces).imag


@simulation
def ladder(s):
    top = 4 * towards(s.theta)
    own = _torque(top * slices(0, 1), -1j * s.m * s.g / 2000)
    return {"N": root(lambda push: own + _torque(top, -push), 0, 1e4)}


@simulation
def loaded_beam(s):
    def loads(pivot):
        return _torque(slices(0, s.L) - pivot, -1j * s.M * s.g / 2000) + _torque(s.x - pivot, -1j * s.m * s.g)

    return {
        "R": root(lambda force: loads(0) + _torque(s.L, 1j * force), 0, 1e4),
        "R_left": root(lambda force: loads(s.L) + _torque(-s.L, 1j * force), 0, 1e4),
    }


@simulation
def swinging_rod(s):
    parts = slices(s.d - s.L / 2, s.d + s.L / 2, 400)
    own = np.sum(s.m / 400 * parts**2)
    end = move(lambda state: -_torque(parts * towards(-state.x), -1j * s.m * s.g / 400) / own, distance=np.pi / 2)
    return {"I": own, "omega": end.v, "J": np.sum(s.m / 400 * parts * (end.v * parts))}

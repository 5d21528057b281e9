"""A small physics engine: free rigid bodies in a plane, held together by impulses that are relaxed one by one."""

import math
from typing import NamedTuple

import numpy as np

_MOST_BODIES = 16
_SWEEPS = 4000


class Body(NamedTuple):
    number: int

    def along(self, way: complex, at: complex = 0) -> np.ndarray:
        """The row that gives the speed along `way` of the point `at` from the centre."""
        row = np.zeros(3 * _MOST_BODIES)
        row[3 * self.number : 3 * self.number + 3] = way.real, way.imag, (at.conjugate() * way).imag
        return row


class World:
    def __init__(self, gravity: float) -> None:
        self._gravity = gravity
        self._mobility: list[float] = []
        self.forces = np.zeros(3 * _MOST_BODIES)
        self._rows: list[np.ndarray] = []
        self._cones: list[tuple[int, float] | None] = []

    def body(self, mass: float, inertia: float = math.inf) -> Body:
        """Round bodies have a radius of 1. An infinite mass is on a fixed axle."""
        body = Body(len(self._mobility) // 3)
        self._mobility += [1 / mass, 1 / mass, 1 / inertia]
        if mass < math.inf:
            self.forces += body.along(-1j) * mass * self._gravity
        return body

    def stop(self, row: np.ndarray) -> int:
        """A speed that may not be negative: of a gap in a contact, or of the slack in a rope."""
        self._rows.append(row)
        self._cones.append(None)
        return len(self._rows) - 1

    def touch(self, body: Body, support: Body | None, normal: complex, mu: float) -> int:
        gap, slip = (body.along(way, -normal) - (support.along(way) if support else 0) for way in (normal, normal * 1j))
        contact = self.stop(gap)
        self._rows.append(slip)
        self._cones.append((contact, mu))
        return contact

    def release(self) -> tuple[np.ndarray, list[float]]:
        """One step of unit time from rest: the velocities, which are the accelerations, and each row's force."""
        rows, mobility = np.array(self._rows), np.pad(self._mobility, (0, 3 * _MOST_BODIES - len(self._mobility)))
        kicks, velocities = rows * mobility, self.forces * mobility
        coupling, speeds, impulses = rows @ kicks.T, rows @ velocities, [0.0] * len(rows)
        own = coupling.diagonal().tolist()
        for _ in range(_SWEEPS):
            largest = 0.0
            for index, cone in enumerate(self._cones):
                wanted = impulses[index] - speeds.item(index) / own[index]
                most = impulses[cone[0]] * cone[1] if cone else math.inf
                if change := max(-most if cone else 0, min(most, wanted)) - impulses[index]:
                    speeds += coupling[index] * change
                    impulses[index] += change
                    largest = max(largest, abs(change) * own[index])
            if largest < 1e-8:
                break
        return velocities + np.array(impulses) @ kicks, impulses

"""Lagrange's equations for bodies released from rest, and the search for which rough contacts slip."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from data_gen.ipg.modelling.working import Linear, Number, Work, require, unknowns_of

ROLLERS = {"solid cylinder": Fraction(1, 2), "thin-walled tube": Fraction(1), "solid ball": Fraction(2, 5)}
"""The moment of inertia, in units of m r²."""
SMOOTH, ALL_SLIP, RIDES = (
    "friction is left out",
    "every contact slips, the way that it would without friction",
    "whatever could roll or ride along does not slip",
)
FRICTION = "Static and sliding friction have the same coefficient."


class Contact(NamedTuple):
    name: str
    slip: Linear
    normal: Linear
    mu: Number
    rides: bool
    """One is tempted to take it that it does not slip."""


@dataclass
class System:
    """Each coordinate stands for its acceleration, and a `Linear` of coordinates for a body's, along one axis."""

    inertias: list[tuple[Number, Linear]] = field(default_factory=list)
    forces: list[tuple[Linear, Linear]] = field(default_factory=list)
    constraints: list[Linear] = field(default_factory=list)
    contacts: list[Contact] = field(default_factory=list)

    def push(self, force: Number, along: Linear) -> None:
        self.forces.append((Linear() + force, along))

    def hold(self, force: str, gap: Linear) -> Linear:
        """Keeps `gap` at zero, by a multiplier of this name."""
        self.forces.append((Linear(force), gap))
        self.constraints.append(gap)
        return Linear(force)

    def rub(self, contact: Contact) -> None:
        self.forces.append((Linear(contact.name), contact.slip))
        self.contacts.append(contact)

    def solve(self, work: Work, mixed: bool) -> dict[str, Number]:
        """With `mixed`, some contact has to slip and some has to hold."""
        # The kinetic energy is a sum of ½ m v², with each v linear in the rates of the coordinates.
        terms = [*self.forces, *((along * -mass, along) for mass, along in self.inertias)]
        equations = [
            sum((force * along[name] for force, along in terms if name in along.terms), Linear())
            for name in unknowns_of(along for _, along in terms)
        ] + self.constraints
        if not work.shortcut:
            self._write_down(work, equations)
        if work.shortcut == SMOOTH:
            return work.solve([*equations, *(Linear(each.name) for each in self.contacts)])
        states = self._states(work, equations)
        work.demand(not mixed or (any(states) and not all(states)), "all contacts do the same")
        solved = work.solve([*equations, *map(_law, self.contacts, states)])
        for each, state in zip(self.contacts, states, strict=True):
            friction, limit = work.size(solved[each.name]), each.mu * each.normal.at(solved)
            if state:
                way = "forwards" if state > 0 else "backwards"
                slip = work.size(each.slip.at(solved))
                work.say(
                    f"The contact between {each.name} slips {way} at # m/s^2, against a friction of # N.", slip, limit
                )
            else:
                work.say(f"The contact between {each.name} holds: it needs # N, and can give # N.", friction, limit)
        return solved

    def _write_down(self, work: Work, equations: Sequence[Linear]) -> None:
        names = {each.name: f"f{number}" for number, each in enumerate(self.contacts, 1)}
        for contact, name in names.items():
            work.say(f"Let {name} be the friction between {contact}, as a forward force on the first of them.")
        held = {name for each in self.constraints if len(each.terms) == 1 for name in each.terms}
        rows: list[str] = []
        numbers: list[Number] = []
        for equation in equations:
            terms = []
            for name, factor in sorted(equation.terms.items(), reverse=True):
                if name not in held and abs(work.value(factor)) > 1e-9:
                    whole = isinstance(factor, int) and abs(factor) == 1 and name
                    terms.append(f"{'-' * (factor < 0) if whole else '# '}{names.get(name, name)}".strip())
                    numbers += [] if whole else [factor]
            rows += [" + ".join(terms) + " = 0"] if terms else []
        work.say(f"In SI units, Lagrange's equations and the constraints are: {'; '.join(rows)}.", *numbers)
        if names:
            work.say("A contact holds, or slips against full friction. Only one choice for all of them is consistent.")

    def _states(self, work: Work, equations: Sequence[Linear]) -> Sequence[int]:
        """For each contact, the sign of its slip. All combinations are solved at once, and one must be consistent."""
        contacts = self.contacts
        if not contacts:
            return ()
        names = [*unknowns_of([*equations, *(each.slip for each in contacts)]), ""]

        def rows(linears: Iterable[Linear]) -> np.ndarray:
            return np.array([[work.value(each[name]) for name in names] for each in linears])

        def solved(laws: np.ndarray) -> np.ndarray:
            systems = np.concatenate([np.broadcast_to(base, (len(laws), *base.shape)), laws], axis=1)
            require(np.linalg.det(systems[..., :-1]).all(), "the equations leave something open")
            return np.pad(
                np.linalg.solve(systems[..., :-1], -systems[..., -1:])[..., 0], [(0, 0), (0, 1)], constant_values=1
            )

        base, slips = rows(equations), rows(each.slip for each in contacts)
        frictions, limits = rows(Linear(each.name) for each in contacts), rows(c.normal * c.mu for c in contacts)
        if work.shortcut == ALL_SLIP:
            return np.sign((solved(frictions[None])[0] @ slips.T).round(9)).astype(int).tolist()
        forced = np.array([each.rides and work.shortcut == RIDES for each in contacts])
        states = np.array(list(product(*((0,) if each else (0, 1, -1) for each in forced))))
        # A trace of give in the contacts that hold keeps two of them on one rope from making the system singular.
        found = solved(np.where(states[..., None], frictions + states[..., None] * limits, slips + 1e-11 * frictions))
        fits = np.where(states, states * (found @ slips.T) > 1e-6, abs(found @ frictions.T) < found @ limits.T)
        consistent = states[(fits | forced).all(axis=1)]
        require(len(consistent) == 1, "friction does not settle what happens")
        return consistent[0].tolist()


def _law(contact: Contact, state: int) -> Linear:
    return Linear(contact.name) + contact.normal * (state * contact.mu) if state else contact.slip

"""The golds against solvers that are not the generator's: MuJoCo, and a reading of the statement alone."""

import math
import re
from contextlib import suppress
from itertools import count, islice, product

import mujoco
import numpy as np
import pytest

from data_gen.ipg.families.modes import Bar
from data_gen.ipg.formulas.numerals import read_amount
from data_gen.ipg.modelling.lagrange import ROLLERS
from data_gen.ipg.posing.pose import Posed
from data_gen.ipg.posing.stream import fresh_problem
from data_gen.ipg.rejection import Rejected
from data_gen.ipg.request import Form

PLANAR = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/>'
TURNS = '<joint type="hinge" axis="0 1 0"/>'


def draws(name, level):
    for draw in count():
        with suppress(Rejected):
            yield Posed(name, level, Form.NUMERIC, draw).drawn


def world(bodies, pairs="", more="", step=1e-3, gravity=9.8):
    """Only the pairs that are listed touch, with friction as hard as MuJoCo has it."""
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><option timestep="{step}" gravity="0 0 {-gravity}" cone="elliptic" noslip_iterations="100"/>
        <default><geom contype="0" conaffinity="0"/><pair solref="{2 * step} 1" solimp="0.999 0.999 0.001"/></default>
        <worldbody><geom name="floor" type="plane" size="0 0 1"/>{bodies}</worldbody>
        <contact>{pairs}</contact>{more}</mujoco>"""
    )
    return model, mujoco.MjData(model)


def pair(one, other, mu):
    friction = f'condim="3" friction="{mu.value} {mu.value} 0 0 0"' if mu else 'condim="1"'
    return f'<pair geom1="{one}" geom2="{other}" {friction}/>'


def inertial(mass, inertia=1.0, at="0 0 0"):
    return f'<inertial pos="{at}" mass="{mass}" diaginertia="{inertia} {inertia} {inertia}"/>'


def moved_under(stack, force):
    bodies = pairs = ""
    for each in stack.blocks:
        size = f"{(each.right - each.left) / 2} 3 {(each.top - each.bottom) / 2}"
        centre = f"{(each.right + each.left) / 2} 0 {(each.top + each.bottom) / 2}"
        geom = f'<geom name="{each.name}" type="box" size="{size}" mass="{each.mass.value}"/>'
        bodies += f'<body name="{each.name}" pos="{centre}">{PLANAR}{TURNS}{geom}</body>'
        pairs += pair(each.name, each.below.name if each.below else "floor", each.mu)
    model, data = world(bodies, pairs)
    pulls = [(each, pull) for each in stack.blocks for pull in each.pulls]
    for step in range(1500):
        for each, pull in pulls:
            push = pull.times * force * min(1, step / 300) * pull.way
            arm = complex(pull.x - (each.right + each.left) / 2, pull.y - (each.top + each.bottom) / 2)
            data.body(each.name).xfrc_applied = [push.real, 0, push.imag, 0, -(arm.conjugate() * push).imag, 0]
        mujoco.mj_step(model, data)
    return abs(data.qpos).max()


@pytest.mark.parametrize("level", [1, 2, 3])
def test_in_mujoco_a_stack_stands_below_the_gold_and_moves_above_it(level):
    boxes = (each for each in draws("thresholds", level) if not any(block.peak for block in each.setup.blocks))
    for drawn in islice(boxes, 2):
        below, above = (moved_under(drawn.setup, share * drawn.answers["F"]) for share in (0.96, 1.04))
        assert below < 2e-3 < above


@pytest.mark.parametrize("level", [1, 2, 3, 4])
def test_in_mujoco_a_wedge_accelerates_as_the_gold_says(level):
    for drawn in islice((each for each in draws("wedges", level) if not each.setup.strings), 3):
        wedge, faces, bodies = drawn.setup, "", ""
        pairs = pair("wedge", "floor", wedge.floor)
        for each in wedge.riders:
            foot, normal = complex(-10 * each.face, 5), each.way * 1j
            plate, centre = foot - normal, foot + normal
            turned = f'euler="0 {-math.degrees(np.angle(each.way))} 0"'
            faces += f'<geom name="{each.face}" type="box" size="3 1 1" pos="{plate.real} 0 {plate.imag}" {turned}/>'
            # A ball that cannot turn moves as a block does.
            mass, spin = each.mass.value, ROLLERS.get(each.shape, 1e9)
            bodies += f'<body pos="{centre.real} 0 {centre.imag}">{PLANAR}{TURNS}{inertial(mass, mass * spin)}'
            bodies += f'<geom name="{each.name}" size="1"/></body>'
            pairs += pair(each.name, each.face, each.mu)
        base = f'<body>{PLANAR}{inertial(wedge.mass.value)}<geom name="wedge" size="1" pos="0 0 1"/>{faces}</body>'
        model, data = world(base + bodies, pairs, step=1e-4)
        data.qfrc_applied[0] = wedge.sense * wedge.pull.value if wedge.pull else 0
        # Hard contacts chatter as they slide. Soft ones need a moment to settle.
        model.opt.noslip_iterations, model.pair_solimp[:, :2], model.pair_solref[:, 0] = 0, 0.95, 4e-4
        places = []
        for _ in range(3):
            mujoco.mj_step(model, data, 1500)
            places.append(data.qpos.copy())
        measured = np.diff(places, 2, axis=0)[0] / 0.15**2
        assert abs(measured[0]) == pytest.approx(drawn.answers["X"], rel=0.02)
        for number, each in enumerate(wedge.riders):
            relative = math.hypot(measured[2 + 3 * number] - measured[0], measured[3 + 3 * number])
            assert relative == pytest.approx(drawn.answers.get(f"s{each.name}", 0), rel=0.03, abs=0.02)


@pytest.mark.parametrize("level", [2, 4, 5])
def test_mujoco_has_the_same_normal_modes(level):
    def end(bar: Bar, sign: int) -> str:
        return f'<joint joint="{bar.name}" coef="{sign}"/>' if bar in springs.bars else ""

    for drawn in islice((each for each in draws("modes", level) if not each.setup.drive), 2):
        springs, step = drawn.setup, 1e-4
        bodies = "".join(
            f'<body><joint name="{bar.name}" type="slide"/>{inertial(bar.mass.value if bar.mass else 1e-6)}</body>'
            for bar in springs.bars
        )
        tendons = "".join(
            f'<fixed stiffness="{k.value}">{end(left, 1)}{end(right, -1)}</fixed>'
            for left, right, _, k in springs.springs
        )
        model, data = world(bodies, more=f"<tendon>{tendons}</tendon>", step=step, gravity=0)
        transition = np.zeros((2 * model.nv, 2 * model.nv))
        mujoco.mjd_transitionFD(model, data, 1e-6, True, transition, None, None, None)
        squares = np.sort(np.linalg.eigvals(-transition[model.nv :, : model.nv] / step).real)
        assert np.sqrt(squares[: len(drawn.answers)]) == pytest.approx(list(drawn.answers.values()), rel=1e-3)


def currents_as_stated(statement):
    """Tries every state of the diodes, on the netlist that the words give."""
    rows = re.findall(r"between (\w) and (\w), resistor (\w+) \((\d+) Ω\)(.*)", statement)
    nodes = sorted({node for row in rows for node in row[:2]})
    incidence = np.array([[(row[0] == node) - (row[1] == node) for row in rows] for node in nodes])
    emfs, diodes, conductances = np.zeros((3, len(rows)))
    for number, (_, second, _, ohms, rest) in enumerate(rows):
        conductances[number] = ("capacitor" not in rest) / float(ohms)
        if battery := re.search(r"emf (\d+) V, whose positive terminal faces (\w)", rest):
            emfs[number] = float(battery[1]) * (1 if battery[2] == second else -1)
        if diode := re.search(r"forward direction is from \w to (\w)", rest):
            diodes[number] = 1 if diode[1] == second else -1
    for states in product(*((0, 1) if each else (1,) for each in diodes)):
        weighted = incidence * conductances * states
        drops = np.linalg.lstsq(weighted @ incidence.T, -weighted @ emfs, rcond=None)[0] @ incidence + emfs
        if ((drops * diodes > 0) == states)[diodes != 0].all():
            return dict(zip((row[2] for row in rows), abs(drops * conductances * states), strict=True))
    raise AssertionError("no state of the diodes is consistent")


@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_circuit_s_gold_follows_from_its_words_alone(level):
    problems = (fresh_problem("circuits", level, seed) for seed in count())
    for problem in islice((each for each in problems if "current through" in each.problem), 4):
        asked = re.search(r"current through (\w+)", problem.problem)[1]
        assert currents_as_stated(problem.problem)[asked] == pytest.approx(read_amount(problem.answer).number, rel=1e-3)

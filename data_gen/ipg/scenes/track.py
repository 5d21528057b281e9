"""A body on a track: a start, up to three things on the way, and an end. Its speed passes from stage to stage."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from data_gen.ipg.diagrams import track as drawn
from data_gen.ipg.diagrams.canvas import Canvas
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story

_SPEEDS = (0.7, 16)
_MASSES = {"block": (0.4, 6), "box": (0.8, 6), "puck": (0.15, 0.6), "brick": (1.5, 3.5), "parcel": (0.5, 5)}
_BOUNCY = ("block", "puck")


@dataclass
class Run:
    body: str
    pen: drawn.Pen
    mass: str = "m"
    speed: str = ""
    where: str = "as it slides"

    @property
    def it(self) -> str:
        return f"the {self.body}"


@scene(weight=20, draws=True)
def track(s: Story) -> None:
    start = s.pick(*_STARTS)
    body = s.pick(*(("block", "box") if start is _shot else _BOUNCY if start in (_blow, _swing) else _MASSES))
    body = s.pick(body, body, "block")
    run = Run(body, drawn.Pen(body))
    s.given("m", f"the mass of {run.it}", *_MASSES[body], "kg")
    s.assumptions = _idealised
    start(s, run)
    for stage in s.random.sample(_MIDDLES, s.pick(0, 1, 1, 1, 2, 2, 2, 3)):
        if stage is not _collision or run.mass == "m":
            s.next_stage()
            stage(s, run)
    s.next_stage()
    s.pick(*_ENDS)(s, run)


def _idealised(told: str) -> list[str]:
    size_matters = re.search("rough .*(?:stretch|slope)|rise|loop", told)
    small = (
        " <Treat anything that slides as a particle|Ignore the size of anything that slides>." if size_matters else ""
    )
    return [friction + small for friction in _friction(told)]


def _friction(told: str) -> tuple[str, ...]:
    if not re.search(r"\brough", told):
        return ("Friction is negligible<| throughout>.", "<Ignore|Neglect> friction.", "The track is frictionless.")
    return (
        "Apart from what is described as rough, the track is frictionless.",
        "Friction acts only where the surface is described as rough.",
        "<Ignore|Neglect> friction except where the surface is rough.",
    )


def _reach(s: Story, run: Run, name: str, where: str, call: str) -> None:
    question = f"How fast is {run.it} moving {where}?"
    s.find(name, f"the speed of {run.it} {where}", call, question=question, within=_SPEEDS)
    run.speed, run.where = name, where


def _sketch(s: Story, run: Run, draw: Callable[..., None], **options: str) -> None:
    piece: Callable[[Canvas], None] = partial(draw, pen=run.pen, **options)
    s.sketch(piece)


def _head(s: Story, run: Run) -> float:
    """The height that the body's speed would lift it to, which sets the scale of what comes next."""
    return s.values[run.speed] ** 2 / 19.6


def _sliding(s: Story, run: Run) -> None:
    s.given("u", f"the initial speed of {run.it}", 3, 12, "m/s")
    s.say(
        f"A {run.body}[ of mass $m] is sliding along a level track[ at $u].",
        f"A [$m ]{run.body} <is sent sliding|is moving> along a horizontal track[ with a speed of $u].",
    )
    run.speed = "u"
    _sketch(s, run, drawn.sliding)


def _curved_ramp(s: Story, run: Run) -> None:
    s.given("h_ramp", f"the height above the foot of the ramp from which {run.it} starts", 0.5, 5, "m")
    s.say(
        f"A {run.body}[ of mass $m] is released from rest on a curved ramp[, $h_ramp above its foot], and slides "
        "down onto a level track.",
        f"Starting from rest, a [$m ]{run.body} slides down a curved ramp[ through a height of $h_ramp] to a level "
        "track.",
    )
    _reach(s, run, "v_ramp", "at the foot of the ramp", "smooth_descent(u=0, g=g, h=h_ramp)")
    _sketch(s, run, drawn.curved_ramp)


def _incline(s: Story, run: Run) -> None:
    rough = s.pick(True, True, False)
    s.given("theta", "the angle of the ramp to the horizontal", 22, 50, "°")
    s.say(
        f"A {run.body}[ of mass $m] starts from rest and slides[ $L_ramp] to the foot of a "
        f"{'rough' if rough else 'smooth'} "
        "<straight |>ramp[ <inclined|that slopes> at $theta to the horizontal][, taking $t_ramp]. There the ramp "
        "<joins, by a very short smooth bend,|runs smoothly onto> a level track."
    )
    if rough:
        s.given("mu_ramp", "the coefficient of kinetic friction on the ramp", 0.1, 0.32)
        s.say("[The coefficient of kinetic friction on the ramp is $mu_ramp.]")
    law = "sliding_down_incline(g, theta, mu=mu_ramp)" if rough else "smooth_incline(g, theta)"
    s.find("a_ramp", f"the acceleration of {run.it} on the ramp", law)
    if s.pick(True, True, False):
        s.given("L_ramp", f"the distance that {run.it} slides along the ramp", 1.2, 8, "m")
        law = "speed_after_distance(u=0, a=a_ramp, s=L_ramp)"
    else:
        s.given("t_ramp", f"the time that {run.it} takes to reach the foot of the ramp", 0.8, 2.2, "s")
        law = "speed_after_time(u=0, a=a_ramp, t=t_ramp)"
    _reach(s, run, "v_incline", "at the foot of the ramp", law)
    _sketch(s, run, drawn.incline)


def _spring_launch(s: Story, run: Run) -> None:
    s.given("k_launch", "the spring constant of the launcher", 400, 4000, "N/m")
    s.given("x_launch", "the initial compression of the launcher's spring", 8, 30, "cm")
    s.say(
        f"On a level track, a {run.body}[ of mass $m] is held against the light spring of a launcher"
        "[, which has a spring constant of $k_launch]. The spring is compressed[ by $x_launch] and then released.",
        "A launcher's light spring[, of stiffness $k_launch,] is compressed[ by $x_launch] and fires a "
        f"[$m ]{run.body} "
        "from rest along a level track.",
    )
    _reach(s, run, "v_launch", "as it leaves the launcher", "spring_exchange(k=k_launch, x=x_launch, m=m)")
    _sketch(s, run, drawn.launcher)


def _push(s: Story, run: Run) -> None:
    s.given("F", "the size of the pushing force", 4 * s.values["m"], 14 * s.values["m"], "N")
    s.given("d_push", "the distance over which the push acts", 0.6, 3, "m")
    s.say(
        f"A constant horizontal force[ of $F] pushes a {run.body}[ of mass $m] from rest along a level track"
        "[ for a distance of $d_push], and is then removed.",
        f"A [$m ]{run.body}, at rest on a level track, is pushed[ a distance of $d_push] by a steady horizontal force"
        "[ of $F] and then let go.",
    )
    if s.pick(True, False):
        s.find("W_push", "the work done by the push", "work_of_force(F, s=d_push)")
        law = "work_energy_theorem(W=W_push, m=m, u=0)"
    else:
        s.find("a_push", f"the acceleration of {run.it} during the push", "second_law(F, m)")
        law = "speed_after_distance(u=0, a=a_push, s=d_push)"
    _reach(s, run, "v_push", "when the push ends", law)
    _sketch(s, run, drawn.pushed)


def _blow(s: Story, run: Run) -> None:
    s.given("F_blow", "the average force of the blow", 200 * s.values["m"], 400 * s.values["m"], "N")
    s.given("t_blow", "the duration of the blow", 8, 16, "ms")
    s.say(
        f"A mallet strikes a {run.body}[ of mass $m] that is at rest on a level track. The blow is horizontal"
        "[ and lasts $t_blow][, with an average force of $F_blow]."
    )
    s.find("J_blow", "the impulse of the blow", "impulse_of_force(F=F_blow, t=t_blow)")
    _reach(s, run, "v_blow", "just after the blow", "impulse_from_rest(J=J_blow, m=m)")
    _sketch(s, run, drawn.pushed, force="F_blow")


def _shot(s: Story, run: Run) -> None:
    s.given("m_bullet", "the mass of the bullet", 8, 30, "g")
    s.given("u_bullet", "the speed of the bullet before it hits", 280, 700, "m/s")
    s.say(
        f"A bullet[ of mass $m_bullet], flying horizontally[ at $u_bullet], <lodges|embeds itself> in a {run.body}"
        "[ of mass $m] that is at rest on a level track. The two move off as a pair."
    )
    s.quantities["m"].meaning += " without the bullet"
    s.find("m_loaded", f"the mass of {run.it} with the bullet", "m + m_bullet", askable=False)
    run.body, run.mass = "pair", "m_loaded"
    _reach(s, run, "v_shot", "just after the impact", "sticking_collision(m1=m_bullet, u=u_bullet, m2=m)")
    _sketch(s, run, drawn.shot)


def _swing(s: Story, run: Run) -> None:
    s.given("m_bob", "the mass of the bob", 0.5 * s.values["m"], 1.5 * s.values["m"], "kg")
    s.given("L_string", "the length of the string", 0.8, 2.5, "m")
    s.given("theta_bob", "the angle to the vertical from which the bob is released", 35, 75, "°")
    s.say(
        "A pendulum bob[ of mass $m_bob] on a taut, light string[ of length $L_string] is released from rest at "
        "[$theta_bob~an angle] to the vertical."
    )
    s.find("h_bob", "the height that the bob loses", "pendulum_drop(L=L_string, theta=theta_bob)", askable=False)
    s.find("v_bob", "the speed of the bob before it hits", "smooth_descent(u=0, g=g, h=h_bob)", askable=False)
    s.say(
        f"At the bottom of its swing it hits a {run.body}[ of mass $m] that is at rest on a level track. This impact "
        "is head-on and elastic."
    )
    _reach(s, run, "v_swing", "just after the bob hits it", "elastic_collision(m1=m_bob, u=v_bob, m2=m)")
    _sketch(s, run, drawn.swing)


def _burst(s: Story, run: Run) -> None:
    s.given("m_cart", "the mass of the cart", 1.3 * s.values["m"], 3 * s.values["m"], "kg")
    s.given("v_cart", "the speed at which the cart recoils", 1.2, 3.5, "m/s")
    s.say(
        f"A {run.body}[ of mass $m] and a cart[ of mass $m_cart] stand at rest on a level track, with a light spring "
        f"squeezed between them. When the spring is let go, the cart recoils[ at $v_cart] and {run.it} shoots off the "
        "other way."
    )
    _reach(s, run, "v_burst", "as it parts from the cart", "recoil(m1=m_cart, v1=v_cart, m2=m)")
    _sketch(s, run, drawn.burst)


def _rough_patch(s: Story, run: Run) -> None:
    mu = s.given("mu_patch", "the coefficient of kinetic friction on the rough stretch", 0.15, 0.6)
    far = min(9, 0.7 * _head(s, run) / mu)
    s.given("d_patch", "the length of the rough stretch", max(0.6, 0.35 * far), max(0.7, far), "m")
    s.say(
        f"<Next,|Further on,|A little later,> {run.it} crosses a rough level stretch[ $d_patch long]"
        "[, where the coefficient of kinetic friction is $mu_patch].",
        f"{run.it} then slides all the way across a rough horizontal stretch[ of length $d_patch]"
        "[ (coefficient of kinetic friction $mu_patch)].",
    )
    law = f"rough_stretch(u={run.speed}, mu=mu_patch, g=g, d=d_patch)"
    if s.pick(True, False):
        s.find("a_patch", "the deceleration on the rough stretch", "sliding_deceleration(mu=mu_patch, g=g)")
        law = f"speed_after_slowing(u={run.speed}, a=a_patch, s=d_patch)"
    _reach(s, run, "v_patch", "at the end of the rough stretch", law)
    _sketch(s, run, drawn.rough_patch)


def _change_of_level(s: Story, run: Run) -> None:
    if s.pick(True, False):
        # A low rise and a gentle one, so that the body stays on the track.
        head = max(0.5, _head(s, run))
        s.given("h_rise", "the height of the rise", max(0.2, 0.2 * head), 0.6 * head, "m")
        s.say(
            f"<The track then takes|A gentle slope then carries> {run.it} up a rise[ of height $h_rise] to a higher "
            "level, without loss of contact."
        )
        _reach(s, run, "v_rise", "at the top of the rise", f"smooth_ascent(u={run.speed}, g=g, h=h_rise)")
        _sketch(s, run, drawn.step, name="h_rise")
    else:
        s.given("h_dip", "the drop in height between the two level sections", 0.3, 2.5, "m")
        s.say(
            f"Keeping to the track, {run.it} then <slides|glides> down a smooth slope to a "
            "[level section $h_dip lower~lower level section]."
        )
        _reach(s, run, "v_dip", "on reaching the lower section", f"smooth_descent(u={run.speed}, g=g, h=h_dip)")
        _sketch(s, run, drawn.step, name="h_dip")


def _collision(s: Story, run: Run) -> None:
    kind, mass = s.pick("sticks", "elastic", "elastic", "partly", "partly"), s.values["m"]
    kind = kind if run.body in _BOUNCY else "sticks"
    other = s.pick("cube", "clay cube" if kind == "sticks" else "steel cube")
    s.given("m_target", f"the mass of the {other}", 0.3 * mass, 1.7 * mass, "kg")
    meets = f"<Next,|Then|Further on,> {run.it} <runs|slides> head-on into a <stationary|resting> {other}"
    meets += "[ of mass $m_target]"
    arguments = f"m1=m, u={run.speed}, m2=m_target"
    if kind == "sticks":
        s.say(f"{meets}, and the two stick together and move on as a pair.")
        s.find("m_pair", "the mass of the pair", "m + m_target", askable=False)
        run.body, run.mass = "pair", "m_pair"
        _reach(s, run, "v_stuck", "just after the collision", f"sticking_collision({arguments})")
    else:
        if kind == "elastic":
            s.say(f"{meets}. The collision is <perfectly |>elastic.")
            law = f"elastic_collision({arguments})"
        else:
            s.given("e", "the coefficient of restitution", 0.4, 0.9)
            s.say(f"{meets}. They do not stick together[, and the coefficient of restitution is $e].")
            law = f"partly_elastic_collision(e, {arguments})"
        run.body, run.mass = other, "m_target"
        _reach(s, run, "v_struck", "just after the collision", law)
        s.say("Ignore any <later|further> contact between the two.")
    _sketch(s, run, drawn.target, name=other)


def _off_the_edge(s: Story, run: Run) -> None:
    s.given("H", "the height of the edge above the floor", 0.7, 4, "m")
    s.say(
        f"Finally {run.it} <shoots|flies> horizontally off the edge where the track ends[, $H above the floor]. "
        "Air resistance is negligible.",
        f"The track ends at an edge[ $H] above the floor, and {run.it} leaves it horizontally and falls freely.",
    )
    s.find("t_fall", "the time of the fall", "fall_time(h=H, g=g)")
    far = f"How far from the edge, measured horizontally, does {run.it} land?"
    s.find("x_land", "the horizontal distance from the edge to the landing point",
           f"uniform_motion(v={run.speed}, t=t_fall)", question=far)  # fmt: skip
    s.find("v_down", "the downward velocity on landing", "smooth_descent(u=0, g=g, h=H)")
    parts = f"(v_x={run.speed}, v_y=v_down)"
    if s.pick(True, False):
        s.find("v_land", f"the speed of {run.it} just before it lands", f"speed_from_components{parts}")
    else:
        meaning = f"the angle below the horizontal at which {run.it} is moving as it lands"
        s.find("phi_land", meaning, f"direction_from_components{parts}")
    _sketch(s, run, drawn.edge)


def _to_rest(s: Story, run: Run) -> None:
    s.given("mu_stop", "the coefficient of kinetic friction on the mat", 0.25, 0.8)
    s.say(
        f"<Finally|At the end of the track,> {run.it} slides onto a long, rough, level mat and comes to rest on it."
        "[ The coefficient of kinetic friction there is $mu_stop.]"
    )
    s.find("a_stop", "the deceleration on the mat", "sliding_deceleration(mu=mu_stop, g=g)")
    s.find("d_stop", f"the distance that {run.it} slides on the mat", f"braking_distance(u={run.speed}, a=a_stop)",
           question=f"How far does {run.it} slide on the mat?", within=(0.1, 20))  # fmt: skip
    s.find("t_stop", f"the time for which {run.it} slides on the mat", f"braking_time(u={run.speed}, a=a_stop)",
           question=f"For how long does {run.it} slide on the mat?")  # fmt: skip
    _sketch(s, run, drawn.mat)


def _up_a_slope(s: Story, run: Run) -> None:
    s.given("phi", "the angle of the rough slope to the horizontal", 15, 40, "°")
    s.given("mu_slope", "the coefficient of kinetic friction on the rough slope", 0.1, 0.5)
    s.say(
        f"<Then|Further on,> a very short smooth bend leads onto a long, straight, rough slope"
        f"[ at $phi to the horizontal], which {run.it} climbs."
        "[ The coefficient of kinetic friction on this slope is $mu_slope.]"
    )
    s.find("a_slope", "the deceleration on the rough slope", "sliding_up_incline(g, theta=phi, mu=mu_slope)")
    s.find("d_slope", f"the greatest distance that {run.it} slides up along the rough slope",
           f"braking_distance(u={run.speed}, a=a_slope)", within=(0.1, 15),
           question=f"How far along this slope does {run.it} get before it first stops?")  # fmt: skip
    s.find(
        "t_slope", f"the time that {run.it} takes to stop on the rough slope", f"braking_time(u={run.speed}, a=a_slope)"
    )
    _sketch(s, run, drawn.slope)


def _into_a_buffer(s: Story, run: Run) -> None:
    s.given("k_buffer", "the spring constant of the buffer", 500, 8000, "N/m")
    s.say(f"At the end of the track, {run.it} runs into a light horizontal spring buffer[ of stiffness $k_buffer].")
    law, question = (
        f"spring_exchange(k=k_buffer, m={run.mass}, v={run.speed})",
        f"By how much is the buffer compressed when {run.it} stops?",
    )
    s.find("x_buffer", "the greatest compression of the buffer", law, "cm", question, (2, 60))
    s.find("F_buffer", "the greatest force that the buffer exerts", "hookes_law(k=k_buffer, x=x_buffer)")
    _sketch(s, run, drawn.buffer)


def _round_a_loop(s: Story, run: Run) -> None:
    s.given("r_loop", "the radius of the loop", 0.15 * _head(s, run), 0.31 * _head(s, run), "m")
    s.say(
        f"Finally {run.it} goes round the inside of a vertical circular loop[ of radius $r_loop], in contact all the "
        "way."
    )
    force = f"the normal force on {run.it}"
    s.find("N_bottom", f"{force} just after it enters the bottom of the loop",
           f"bottom_of_loop(m={run.mass}, v={run.speed}, r=r_loop, g=g)")  # fmt: skip
    s.find("h_loop", "the height of the loop", "2*r_loop", within=(0.6, 8), askable=False)
    _reach(s, run, "v_top", "at the top of the loop", f"smooth_ascent(u={run.speed}, g=g, h=h_loop)")
    s.find("N_top", f"{force} at the top of the loop", f"top_of_loop(m={run.mass}, v=v_top, r=r_loop, g=g)")
    s.require("v_top*v_top > g*r_loop")
    _sketch(s, run, drawn.loop)


def _jump(s: Story, run: Run) -> None:
    s.given("beta", "the take-off angle above the horizontal", 20, 60, "°")
    s.say(
        f"The track ends in a tiny upturned lip, which sends {run.it} into the air at [$beta~an angle] above the "
        "horizontal with no loss of speed. It lands at the height from which it took off. Air resistance is negligible."
    )
    arguments = f"(u={run.speed}, theta=beta, g=g)"
    s.find("v_up", "the upward velocity at take-off", f"vertical_component(v={run.speed}, theta=beta)", askable=False)
    s.find("t_air", f"the time for which {run.it} is in the air", "time_of_flight(v_y=v_up, g=g)",
           question=f"For how long is {run.it} in the air?")  # fmt: skip
    s.find("H_air", f"the greatest height of {run.it} above the lip", f"peak_height{arguments}",
           question=f"How high above the lip does {run.it} rise?")  # fmt: skip
    s.find("R_air", "the length of the jump", f"level_range{arguments}",
           question=f"How far from the lip does {run.it} land?", within=(0.5, 30))  # fmt: skip
    _sketch(s, run, drawn.jump)


def _energy_or_momentum(s: Story, run: Run) -> None:
    arguments = f"(m={run.mass}, v={run.speed})"
    s.find("K_end", f"the kinetic energy of {run.it} {run.where}", f"kinetic_energy{arguments}")
    s.find("p_end", f"the size of the momentum of {run.it} {run.where}", f"momentum{arguments}")


_STARTS = (_sliding, _curved_ramp, _incline, _incline, _spring_launch, _push, _blow, _shot, _swing, _burst)
_MIDDLES = (_rough_patch, _change_of_level, _collision)
_ENDS = (_off_the_edge, _off_the_edge, _to_rest, _up_a_slope, _into_a_buffer, _round_a_loop, _jump, _energy_or_momentum)

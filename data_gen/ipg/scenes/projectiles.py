"""Flight without air resistance."""

from data_gen.ipg.diagrams import motion
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story

_NO_AIR = ("Air resistance is negligible.", "<Ignore|Neglect> air resistance.", "Drag plays no part.")


def _launch(s: Story) -> None:
    s.given("theta", "the launch angle above the horizontal", 28, 65, "°")
    s.pick(_kicked, _kicked, _fired)(s)
    s.say(*_NO_AIR)
    s.find("u_x", "the horizontal velocity", "horizontal_component(v=u, theta=theta)", askable=False)
    s.find("u_y", "the initial vertical velocity", "vertical_component(v=u, theta=theta)", askable=False)


def _fired(s: Story) -> None:
    s.given("m", "the mass of the ball", 20, 80, "g")
    s.given("k", "the spring constant", 500, 1800, "N/m")
    s.given("x_spring", "the initial compression of the spring", 6, 14, "cm")
    s.say(
        "A toy cannon on level ground has a light spring[ of stiffness $k], which is compressed[ by $x_spring]. It "
        "fires a ball[ of mass $m] at [$theta~an angle] above the horizontal. All the stored energy becomes the ball's "
        "kinetic energy, and the ball leaves from ground level."
    )
    s.find("u", "the launch speed", "spring_exchange(k=k, x=x_spring, m=m)", within=(8, 25), askable=False)


def _kicked(s: Story) -> None:
    s.given("u", "the launch speed", 14, 30, "m/s")
    s.say(
        "A ball is <kicked|struck|launched> from level ground[ with a speed of $u][ at $theta above the horizontal~ at "
        "an angle].",
        "A ball leaves level ground[ at $theta to the horizontal~ at an angle][ with a speed of $u].",
    )


def fly_level(s: Story, thing: str, start: str) -> None:
    """The end of a stage in which `thing` leaves `start` horizontally, with the speed v at the height H."""
    s.find("t_fall", "the time of the fall", "fall_time(h=H, g=g)", askable=False)
    s.find("x_land", f"the horizontal distance from {start} to the landing point", "uniform_motion(v, t=t_fall)",
           question=f"How far from {start}, measured horizontally, does {thing} land?")  # fmt: skip


@scene(weight=3, draws=True)
def level_flight(s: Story) -> None:
    _launch(s)
    s.find("t", "the time for which the ball is in the air", "time_of_flight(v_y=u_y, g=g)",
           question="How long does the ball take to come back to the ground?")  # fmt: skip
    s.find("H", "the greatest height of the ball", "peak_height(u, theta, g)", question="How high does the ball rise?")
    law = s.pick("level_range(u, theta, g)", "uniform_motion(v=u_x, t=t)")
    s.find("R", "the horizontal range of the ball", law, question="How far away does the ball first land?")
    s.sketch(motion.level_flight)


@scene(weight=3, draws=True, held_out=True)
def at_a_wall(s: Story) -> None:
    _launch(s)
    reach = 2 * s.values["u_x"] * s.values["u_y"] / 9.8
    s.given("x", "the distance from the launch point to the wall", 0.25 * reach, 0.75 * reach, "m")
    s.next_stage()
    s.say("Before it can land, the ball hits a tall vertical wall[ that stands $x away].")
    s.find("t", "the time that the ball takes to reach the wall", "uniform_motion(s=x, v=u_x)")
    law = s.pick("trajectory(x, theta, u, g)", "height_at_time(v_y=u_y, t=t, g=g)")
    s.find("y", "the height at which the ball hits the wall", law, question="How far up the wall does it hit?")
    s.sketch(motion.wall)


@scene(weight=2, draws=True)
def off_a_cliff(s: Story) -> None:
    thing = s.pick("stone", "ball", "pebble")
    s.given("u", f"the speed at which the {thing} is thrown", 6, 24, "m/s")
    s.given("H", "the height of the launch point above the sea", 10, 70, "m")
    s.say(f"A {thing} is thrown horizontally[ at $u] from a cliff[, $H above the sea~ above the sea].")
    s.say(*_NO_AIR)
    s.find("t", f"the time that the {thing} takes to reach the water", "fall_time(h=H, g=g)")
    s.find("x", f"the horizontal distance that the {thing} covers in the air", "uniform_motion(v=u, t=t)")
    s.find("v_y", "the downward velocity at the water", "fall_speed(g, t)", askable=False)
    s.find("v", f"the speed of the {thing} as it reaches the water", "speed_from_components(v_x=u, v_y=v_y)")
    s.find("phi", "the angle between its path and the horizontal at the water", "direction_from_components(v_y, v_x=u)")
    s.sketch(motion.cliff)


@scene()
def ski_jump(s: Story) -> None:
    s.given("u", "the take-off speed", 10, 24, "m/s")
    s.given("alpha", "the angle of the slope to the horizontal", 22, 38, "°")
    s.say(
        "A skier takes off horizontally[ at $u] from the very top of a long straight slope, which falls away"
        "[ at $alpha to the horizontal~ ahead], and lands on it further down."
    )
    s.say(*_NO_AIR)
    s.find("t", "the time that the skier spends in the air", "flight_down_slope(u, alpha, g)")
    s.find("x", "the horizontal distance covered in the air", "uniform_motion(v=u, t=t)")
    s.find("d", "the length of the jump along the slope",
           "distance_along_slope(x, alpha)", question="How far down the slope does the skier land?")  # fmt: skip


@scene()
def uphill_shot(s: Story) -> None:
    s.given("u", "the launch speed", 15, 40, "m/s")
    s.given("alpha", "the angle of the hillside to the horizontal", 10, 25, "°")
    s.given("theta", "the launch angle above the horizontal", 40, 65, "°")
    s.say(
        "A golf ball is hit directly uphill from a long, even hillside[ that rises at $alpha]. It leaves the ground"
        "[ with a speed of $u][ at $theta above the horizontal]."
    )
    s.say(*_NO_AIR)
    s.find("d", "the distance along the hillside to where the ball first lands", "range_up_slope(u, theta, alpha, g)")

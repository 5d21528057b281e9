"""Motion seen from something else that moves."""

from data_gen.ipg.diagrams import motion
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene()
def two_trains(s: Story) -> None:
    s.given("v1", "the speed of the express", 95, 160, "km/h")
    s.given("v2", "the speed of the goods train", 35, 70, "km/h")
    s.given("L1", "the length of the express", 120, 260, "m")
    s.given("L2", "the length of the goods train", 280, 600, "m")
    same = s.pick(True, False)
    s.say(
        f"An express[ $L1 long][, running at $v1,] {'overtakes' if same else 'meets'} a goods train[ $L2 long] that is "
        f"moving[ at $v2] in the {'same' if same else 'opposite'} direction on a parallel track. Both keep their "
        "speeds."
    )
    law = "overtaking_speed(v1, v2)" if same else "closing_speed(v1, v2)"
    s.find("w", "the speed of the express relative to the goods train", law, "km/h")
    s.find("t", "the time for which some part of the express is alongside the goods train", "passing_time(L1, L2, w)")


@scene()
def round_trip(s: Story) -> None:
    boat = s.pick("ferry", "motor boat", "launch")
    s.given("u", f"the speed of the {boat} in still water", 3.5, 8, "m/s")
    s.given("c", "the speed of the current", 0.7, 2, "m/s")
    s.given("d", "the distance between the jetties", 0.8, 6, "km")
    s.say(
        f"A {boat}[ that makes $u in still water] runs downstream from one jetty to another[ $d away]. The river flows "
        "steadily[ at $c]."
    )
    s.find("v_down", "the speed over the ground downstream", "downstream_speed(u, c)", askable=False)
    s.find("t_down", "the time for the trip downstream", "uniform_motion(s=d, v=v_down)", "min")
    s.say(f"The {boat} turns round at once and goes back, at the same speed through the water.")
    s.find("v_up", "the speed over the ground upstream", "upstream_speed(u, c)", askable=False)
    s.find("t_up", "the time for the trip back", "uniform_motion(s=d, v=v_up)", "min")
    s.find("t_all", "the time for the round trip", "t_down + t_up", question="How long does the round trip take?")


@scene(weight=2, draws=True)
def river_crossing(s: Story) -> None:
    boat = s.pick("boat", "ferry", "motor boat")
    s.given("u", f"the speed of the {boat} relative to the water", 2.2, 4, "m/s")
    s.given("c", "the speed of the current", 0.8, 1.8, "m/s")
    s.given("d", "the width of the river", 40, 300, "m")
    s.say(
        f"A {boat}[ that moves at $u relative to the water] crosses a river[ $d wide]. The current is uniform[, at $c]."
    )
    if s.pick(True, False):
        s.say(f"The {boat} is kept pointing at right angles to the banks.")
        s.find("x", f"the distance that the {boat} is carried downstream", "river_drift(c, d, u)")
        s.find("w", f"the speed of the {boat} relative to the banks", "perpendicular_velocities(v1=u, v2=c)")
        s.sketch(motion.river_straight)
    else:
        s.say(f"The {boat} is steered partly upstream, so that it moves straight across.")
        s.find("theta", "the angle between its heading and the line straight across", "heading_across(c, u)")
        s.find("v", f"the speed of the {boat} relative to the banks", "speed_straight_across(u, c)")
        s.find(
            "t", "the time for the crossing", "uniform_motion(s=d, v=v)", question="How long does the crossing take?"
        )
        s.sketch(motion.river_upstream)


@scene(held_out=True)
def two_ships(s: Story) -> None:
    s.given("v1", "the speed of the tanker", 15, 28, "km/h")
    s.given("v2", "the speed of the trawler", 10, 22, "km/h")
    s.given("d", "the distance between the ships at noon", 5, 30, "km")
    s.say(
        "At noon a tanker is[ $d] due west of a trawler. The tanker is sailing east[ at $v1] and the trawler "
        "<north|south>[ at $v2], and both hold course and speed."
    )
    s.find("w", "the speed of the trawler relative to the tanker", "perpendicular_velocities(v1, v2)", "km/h")
    s.find("b", "the least distance between the ships", "closest_approach(d, v1, v2)", "km", "How close do they come?")

"""Motion along a line."""

from data_gen.ipg.diagrams import motion
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=2, draws=True)
def pulling_away(s: Story) -> None:
    who = s.pick("car", "van", "motorcycle", "bus")
    s.given("u", f"the initial speed of the {who}", 2, 9, "m/s")
    s.given("a", f"the acceleration of the {who} while it speeds up", 0.6, 1.8, "m/s²")
    s.given("t1", f"the time for which the {who} speeds up", 4, 10, "s")
    s.say(
        f"A {who} is moving in a straight line[ at $u] when it begins to speed up uniformly[ at $a]."
        "[ It does so for $t1.]",
        f"On a straight road, a {who} accelerates uniformly[ from $u][ for $t1][ at a rate of $a].",
    )
    s.find("v", f"the speed that the {who} reaches", "speed_after_time(u, a, t=t1)")
    s.find("s1", "the distance covered while it speeds up", "distance_in_time(u, a, t=t1)",
           question=f"How far does the {who} go while it speeds up?")  # fmt: skip
    s.sketch(motion.speed_graph)
    s.next_stage()
    s.given("t2", "the time spent at constant speed", 8, 40, "s")
    s.say("It then <holds|keeps> the speed it has reached[ for $t2~ for a while].")
    s.find("s2", "the distance covered at constant speed", "uniform_motion(v, t=t2)")
    s.find("s_all", "the total distance covered in the two phases", "s1 + s2")
    s.find("v_mean", "the average speed over the two phases", "average_speed(s1, s2, t1, t2)")


@scene()
def emergency_stop(s: Story) -> None:
    who = s.pick("car", "van", "lorry", "taxi")
    s.given("u", f"the speed of the {who} before braking", 40, 110, "km/h")
    s.given("t_react", "the driver's reaction time", 0.5, 1.4, "s")
    s.say(
        f"A {who} is travelling along a level road[ at $u] when the driver sees <a fallen tree|a red light|a queue> "
        "ahead. The speed stays the same during the driver's reaction time[ of $t_react]."
    )
    if s.pick(True, False):
        s.given("mu", "the coefficient of kinetic friction between the tyres and the road", 0.35, 0.8)
        s.say(f"Then the wheels lock and the {who} skids to rest[, with a coefficient of kinetic friction of $mu].")
        s.find("a", "the deceleration", "sliding_deceleration(mu, g)", askable=False)
    else:
        s.given("a", "the size of the deceleration", 3.5, 7.5, "m/s²")
        s.say(f"Then the brakes slow the {who} uniformly[, at $a,] to rest.")
    s.find("s_react", "the distance covered before braking", "uniform_motion(v=u, t=t_react)", askable=False)
    s.find("s_brake", "the distance covered while braking", "braking_distance(u, a)", askable=False)
    s.find("s_all", "the whole stopping distance from the moment of seeing the hazard", "s_react + s_brake")


@scene()
def runway(s: Story) -> None:
    s.given("u", "the speed of the aircraft at the first marker", 15, 35, "m/s")
    s.given("v", "the speed of the aircraft at the second marker", 50, 75, "m/s")
    s.given("t", "the time between the markers", 12, 22, "s")
    s.say(
        "An aircraft[ of mass $m] accelerates uniformly along a runway. It passes one marker[ at $u] and"
        "[, $t later,~ then] a second[ at $v]."
    )
    s.given("m", "the mass of the aircraft", 5000, 60000, "kg")
    s.find("d", "the distance between the markers", "distance_at_mean_speed(u, v, t)")
    s.find("a", "the acceleration of the aircraft", "speed_after_time(v, u, t)")
    s.find("F", "the net force on the aircraft", "second_law(m, a)", "kN")


@scene(held_out=True)
def chase(s: Story) -> None:
    who, other = s.pick("police car", "motorcycle"), s.pick("van", "lorry", "bus")
    s.given("v", f"the speed of the {other}", 12, 22, "m/s")
    s.given("a", f"the acceleration of the {who}", 2, 4, "m/s²")
    s.say(
        f"A {other} passes a stationary {who} at a constant speed[ of $v]. At that instant the {who} sets off after "
        "it along the straight road with a constant acceleration[ of $a]."
    )
    s.find("t", f"the time that the {who} takes to draw level", "catching_up(v, a)")
    s.find("d", f"the distance that the {who} covers before it draws level", "uniform_motion(v, t)",
           question=f"How far has the {who} gone when it draws level?")  # fmt: skip


@scene()
def thrown_up(s: Story) -> None:
    thing, place = s.pick("stone", "ball", "coin"), s.pick("a balcony", "the edge of a roof", "a cliff top")
    s.given("u", f"the speed at which the {thing} is thrown", 6, 18, "m/s")
    s.given("h", "the height above the ground from which it is thrown", 6, 40, "m")
    s.say(
        f"A {thing} is thrown straight up[ at $u] from {place}[, leaving the hand $h above the ground]. On its way "
        "down it just misses the thrower and falls to the ground. <Ignore|Neglect> air resistance."
    )
    s.find("rise", f"the height that the {thing} gains after it leaves the hand", "rise_height(u, g)")
    s.find("top", f"the greatest height of the {thing} above the ground", "h + rise")
    s.find("t", "the time from the throw to the landing", "throw_from_height(h, g, u)",
           question=f"For how long is the {thing} in the air?")  # fmt: skip
    s.find("v", f"the speed at which the {thing} hits the ground", "smooth_descent(u, g, h)")

"""Newton's laws without friction."""

from data_gen.ipg.diagrams import forces
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene()
def lift_ride(s: Story) -> None:
    up, gaining = s.pick(True, False), s.pick(True, False)
    s.given("m", "the mass of the passenger", 48, 95, "kg")
    s.given("v", "the cruising speed of the lift", 2, 5, "m/s")
    s.given("t", "the time that the change of speed takes", 1.8, 3.5, "s")
    way = "up" if up else "down"
    s.say("A passenger[ of mass $m] stands in a lift.")
    if gaining:
        s.say(f"The lift starts from rest and accelerates uniformly {way}wards to its cruising speed[ of $v][ in $t].")
    else:
        s.say(f"The lift is going {way} at its cruising speed[ of $v], and then slows uniformly to rest[ in $t].")
    law = "speed_after_time(v, t, u=0)" if gaining else "braking_time(t, u=v)"
    s.find("a", "the size of the acceleration", law, askable=False)
    way = "up" if up == gaining else "down"
    s.find(f"N_{way}", "the force of the floor on the passenger while the speed changes",
           f"support_accelerating_{way}(m, g, a)")  # fmt: skip


@scene(weight=2, draws=True)
def atwood(s: Story) -> None:
    light = s.given("m2", "the mass of the lighter block", 1, 6, "kg")
    s.given("m1", "the mass of the heavier block", 1.3 * light, 2.5 * light, "kg")
    s.say(
        "Two blocks hang from the ends of a light string that passes over a light, frictionless pulley."
        "[ The heavier has a mass of $m1.][ The lighter has a mass of $m2.] They are released from rest.",
        "In an Atwood machine with an ideal string and pulley, a block[ of mass $m1] is let go from rest and pulls up "
        "a "
        "lighter one[ of mass $m2].",
    )
    s.find("a", "the size of the blocks' acceleration", "atwood_acceleration(m1, m2, g)")
    s.find("T", "the tension in the string while the blocks move", "support_accelerating_up(m=m2, g=g, a=a)")
    s.sketch(forces.atwood)
    _to_the_floor(s, "the heavier block")


def _to_the_floor(s: Story, faller: str) -> None:
    s.next_stage()
    s.given("h", f"the starting height of {faller} above the floor", 0.4, 1.5, "m")
    s.say(f"{faller} descends[ $h] to the floor.")
    s.find("v", f"the speed of {faller} as it reaches the floor", "speed_after_distance(u=0, a=a, s=h)")
    s.find("t", f"the time that {faller} takes to reach the floor", "distance_in_time(s=h, u=0, a=a)")


@scene(weight=2, draws=True, held_out=True)
def table_and_pulley(s: Story) -> None:
    mass = s.given("m1", "the mass of the block", 1.5, 8, "kg")
    s.given("m2", "the mass of the bucket", 0.6 * mass, 1.3 * mass, "kg")
    s.given("mu", "the coefficient of kinetic friction between the block and the table", 0.12, 0.4)
    s.say(
        "A block[ of mass $m1] lies on a long, rough, level table. A light horizontal string runs from it over a "
        "light, "
        "frictionless pulley to a hanging bucket[ of mass $m2].[ The coefficient of kinetic friction is $mu.] Released "
        "from rest, the block begins to slide."
    )
    s.find("a", "the acceleration of the block", "table_and_pulley(m1, m2, mu, g)")
    s.find("T", "the tension in the string while the bucket descends", "support_accelerating_down(m=m2, g=g, a=a)")
    s.sketch(forces.table)
    _to_the_floor(s, "the bucket")


@scene(draws=True, held_out=True)
def lowered_crate(s: Story) -> None:
    s.given("m", "the mass of the crate", 15, 90, "kg")
    s.given("theta", "the angle of the ramp to the horizontal", 20, 42, "°")
    s.given("d", "the length of the descent along the ramp", 2, 5, "m")
    s.given("t", "the time for the descent", 2.2, 4, "s")
    s.say(
        "A crate[ of mass $m] is lowered down a frictionless ramp[ inclined at $theta to the horizontal] by a rope "
        "parallel to the ramp.[ From rest it accelerates uniformly and covers $d in $t.~ It accelerates uniformly from "
        "rest.]"
    )
    s.find("N", "the normal force on the crate", "incline_normal_force(m, g, theta)")
    s.find("a", "the acceleration of the crate", "distance_in_time(s=d, u=0, t=t)", askable=False)
    s.find("T", "the tension in the rope", "lowered_on_incline(m, g, theta, a)")
    s.sketch(forces.lowered)


@scene()
def towing(s: Story) -> None:
    s.given("m1", "the mass of the car", 1100, 2000, "kg")
    s.given("m2", "the mass of the trailer", 300, 900, "kg")
    s.given("F", "the driving force", 1.5, 4.5, "kN")
    s.say(
        "A car[ of mass $m1] tows a trailer[ of mass $m2] along a level road with a constant driving force[ of $F]. "
        "Resistance to motion is negligible."
    )
    s.find("a", "the acceleration of the car", "joined_bodies(F, m1, m2)")
    s.find("T", "the tension in the horizontal tow bar", "second_law(m=m2, a=a)")
    s.next_stage()
    s.given("t", "the time for which they accelerate", 4, 11, "s")
    s.say("They start from rest and accelerate[ for $t~ for some time].")
    s.find("v", "the speed that they reach", "speed_after_time(u=0, a=a, t=t)")
    s.find("P", "the power of the driving force at the end of that time", "power_at_speed(F, v)", "kW")


@scene(draws=True)
def hanging_lamp(s: Story) -> None:
    thing = s.pick("lamp", "sign", "traffic light")
    s.given("m", f"the mass of the {thing}", 4, 30, "kg")
    s.given("theta", "the angle of each cable to the horizontal", 12, 50, "°")
    s.say(
        f"A {thing}[ of mass $m] hangs at rest from two light cables, each at [$theta~the same angle] to the "
        "horizontal."
    )
    s.find("W", f"the weight of the {thing}", "weight(m, g)", askable=False)
    s.find("T", "the tension in each cable", "two_equal_cables(W, theta)")
    s.sketch(forces.cables)


@scene()
def hanging_in_a_train(s: Story) -> None:
    s.given("theta", "the angle of the string to the vertical", 3, 8, "°")
    s.say(
        "A small weight hangs on a string in a train that accelerates uniformly along a straight, level line. The "
        "string stays at a steady angle[ of $theta] to the vertical."
    )
    s.find("a", "the acceleration of the train", "hanging_accelerometer(g, theta)")
    s.next_stage()
    s.given("t", "the time for which the train accelerates", 10, 25, "s")
    s.say("The train starts from rest and keeps this up[ for $t~ for some time].")
    s.find("d", "the distance that the train covers in that time", "distance_in_time(u=0, a=a, t=t)")


@scene()
def two_springs(s: Story) -> None:
    s.given("k1", "the spring constant of the first spring", 150, 900, "N/m")
    s.given("k2", "the spring constant of the second spring", 150, 900, "N/m")
    s.given("m", "the mass of the load", 0.8, 5, "kg")
    way = s.pick("series", "parallel")
    joined = "end to end" if way == "series" else "side by side, so that they stretch equally"
    s.say(
        f"A load[ of mass $m] hangs from two light springs that are joined {joined}.[ The first has a spring constant "
        "of $k1.][ The second has a spring constant of $k2.]"
    )
    s.find(f"k_{way}", "the spring constant of the combination", f"springs_in_{way}(k1, k2)")
    s.find("W", "the weight of the load", "weight(m, g)", askable=False)
    s.find("x", "the extension of the combination with the load at rest", f"hookes_law(F=W, k=k_{way})", "cm")
    s.find("U", "the elastic energy stored with the load at rest", f"spring_energy(k=k_{way}, x=x)")

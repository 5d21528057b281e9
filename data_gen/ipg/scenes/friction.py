"""Rough surfaces."""

from data_gen.ipg.diagrams import forces
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=3, draws=True)
def dragged_crate(s: Story) -> None:
    thing, pulled = s.pick("crate", "sledge", "trunk"), s.pick(True, False)
    mass = s.given("m", f"the mass of the {thing}", 12, 50, "kg")
    s.given("F", "the size of the applied force", 4.5 * mass, 7 * mass, "N")
    s.given("theta", "the angle of the applied force to the horizontal", 18, 38, "°")
    s.given("mu", "the coefficient of kinetic friction", 0.1, 0.3)
    s.say(
        f"A {thing}[ of mass $m] is {'pulled' if pulled else 'pushed'} across rough, level ground by a constant force"
        f"[ of $F] directed[ $theta~ at an angle] {'above' if pulled else 'below'} the horizontal."
        "[ The coefficient of kinetic friction is $mu.]"
    )
    way = "pull" if pulled else "push"
    s.find(f"N_{way}", f"the normal force on the {thing}", f"normal_under_{way}(m, g, F, theta)")
    s.find("f", f"the friction force on the {thing}", f"kinetic_friction(mu, N=N_{way})")
    s.find("a", f"the acceleration of the {thing}", "dragged_acceleration(m, F, theta, f)", within=(0.4, 6))
    s.sketch(forces.pulled if pulled else forces.pushed)
    s.next_stage()
    s.given("d", f"the distance that the {thing} moves", 2, 8, "m")
    s.say(f"The {thing} starts from rest and moves[ $d~ some distance] in this way.")
    s.find("W", "the work done by the applied force", "work_at_angle(F, s=d, theta=theta)")
    s.find("v", f"the final speed of the {thing}", "speed_after_distance(u=0, a=a, s=d)")
    s.find("K", f"the final kinetic energy of the {thing}", "kinetic_energy(m, v)")


@scene()
def stuck_cabinet(s: Story) -> None:
    thing = s.pick("cabinet", "chest", "crate")
    s.given("m", f"the mass of the {thing}", 20, 90, "kg")
    s.given("mu", "the coefficient of static friction", 0.3, 0.7)
    s.say(f"A low {thing}[ of mass $m] stands on a level floor.[ The coefficient of static friction is $mu.]")
    s.find("W", "the weight, which the normal force equals", "weight(m, g)", askable=False)
    s.find("F", "the least horizontal force that will set it sliding", "limiting_friction(mu, N=W)")


@scene(held_out=True)
def tilted_plank(s: Story) -> None:
    s.given("theta", "the tilt to the horizontal at which the box begins to slip", 17, 35, "°")
    s.say(
        "A flat box lies on a board that is slowly tilted. It begins to slip at [$theta~a certain angle] to the "
        "horizontal."
    )
    s.find("mu", "the coefficient of static friction between the box and the board", "angle_of_repose(theta)")
    s.next_stage()
    s.given("u", "the speed of the lorry before it brakes", 10, 25, "m/s")
    s.say(
        "The board is then fixed level on a lorry, with the box loose on it. The lorry is driving along a level road"
        "[ at $u] when it has to brake."
    )
    s.find("a", "the greatest deceleration without slipping", "carried_without_slipping(mu, g)", askable=False)
    s.find("d", "the shortest distance in which the lorry can stop without the box slipping", "braking_distance(u, a)")


@scene(weight=2, draws=True)
def winch(s: Story) -> None:
    s.given("m", "the mass of the crate", 40, 300, "kg")
    s.given("theta", "the angle of the ramp to the horizontal", 15, 38, "°")
    s.given("mu", "the coefficient of kinetic friction", 0.15, 0.5)
    s.given("v", "the speed of the crate", 0.3, 1.5, "m/s")
    s.say(
        "A winch hauls a crate[ of mass $m] up a rough ramp[ inclined at $theta to the horizontal] at a constant speed"
        "[ of $v]. The cable is parallel to the ramp.[ The coefficient of kinetic friction is $mu.]"
    )
    s.find("F", "the tension in the cable", "steady_pull_up_incline(m, g, theta, mu)")
    s.find("P", "the power that the cable delivers to the crate", "power_at_speed(F, v)")
    s.sketch(forces.winched)
    s.next_stage()
    s.given("eta", "the efficiency of the winch", 55, 88, "%")
    s.say("The winch is electric[, and its efficiency is $eta].")
    s.find("P_in", "the electrical power that the winch draws", "efficiency(eta, P_out=P)")

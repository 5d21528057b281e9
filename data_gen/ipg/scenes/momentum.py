"""Centres of mass, collisions and recoil."""

from data_gen.ipg.diagrams import apparatus
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(draws=True)
def beads_on_a_rod(s: Story) -> None:
    for number, name, low, high in ((1, "A", 8, 25), (2, "B", 35, 60), (3, "C", 70, 98)):
        s.given(f"m{number}", f"the mass of {name}", 0.5, 6, "kg")
        s.given(f"x{number}", f"the distance of {name} from the left end", low, high, "cm")
    s.say("Three small weights, A, B and C, are fixed to a straight rod of negligible mass.")
    for number, name in enumerate("ABC", 1):
        s.say(f"[{name} has a mass of $m{number}. ][{name} is $x{number} from the left end.]")
    s.find("x", "the distance of the centre of mass from the left end", "centre_of_three(m1, x1, m2, x2, m3, x3)", "cm")
    s.sketch(apparatus.beads)


@scene()
def dumbbell(s: Story) -> None:
    s.given("m1", "the mass of the steel sphere", 1, 8, "kg")
    s.given("m2", "the mass of the brass sphere", 1, 8, "kg")
    s.given("d", "the distance between their centres", 40, 95, "cm")
    s.say("A light rod joins a steel sphere[ of mass $m1] to a brass one[ of mass $m2].[ Their centres are $d apart.]")
    s.find("x", "the distance from the steel sphere's centre to the balance point", "centre_of_two(m1, m2, d)", "cm")


@scene()
def drilled_disc(s: Story) -> None:
    radius = s.given("R", "the radius of the disc", 15, 50, "cm")
    s.given("r", "the radius of the hole", 0.25 * radius, 0.42 * radius, "cm")
    s.given("d", "the distance between the centres of the hole and the disc", 0.3 * radius, 0.5 * radius, "cm")
    s.say(
        "A round hole[ of radius $r] is cut in a uniform disc[ of radius $R]. The centre of the hole is "
        "[$d~some way] from that of the disc."
    )
    s.find("x", "the distance by which the centre of mass shifts", "disc_with_hole(d, r, R)", "cm")


@scene()
def walking_on_a_raft(s: Story) -> None:
    s.given("m", "the mass of the woman", 50, 80, "kg")
    s.given("M", "the mass of the raft", 90, 300, "kg")
    s.given("L", "the distance that she walks along the raft", 2, 6, "m")
    s.say(
        "A woman[ of mass $m] stands on a raft[ of mass $M] that is at rest on a still lake. She walks straight along "
        "it"
        "[ for $L, as measured on the raft,] and stops. The water offers no resistance."
    )
    s.find("x", "the distance that the raft moves over the water", "walking_on_raft(m, L, M)")


@scene(weight=2, held_out=True)
def bouncing_ball(s: Story) -> None:
    s.given("m", "the mass of the ball", 50, 600, "g")
    s.given("h", "the height from which the ball is dropped", 0.8, 4, "m")
    s.given("e", "the coefficient of restitution", 0.55, 0.88)
    s.say(
        "A ball[ of mass $m] is dropped from rest[, $h above a hard floor,~ above a hard floor] and bounces straight "
        "back up."
        "[ The coefficient of restitution is $e.] <Ignore|Neglect> air resistance."
    )
    s.find("u", "the speed of the ball just before the bounce", "smooth_descent(u=0, g=g, h=h)", askable=False)
    s.find("v", "the speed of the ball just after the bounce", "restitution(e, u)")
    s.find("J", "the size of the change in the ball's momentum in the bounce", "impulse_of_rebound(m, u, v)")
    s.next_stage()
    s.given("t", "the duration of the contact", 4, 18, "ms")
    s.say("The contact with the floor [lasts $t~is brief].")
    s.find("F", "the average net force on the ball during the contact", "impulse_of_force(J, t)")


@scene(draws=True, held_out=True)
def head_on(s: Story) -> None:
    mass = s.given("m1", "the mass of trolley A", 2, 8, "kg")
    s.given("m2", "the mass of trolley B", 0.3 * mass, 0.9 * mass, "kg")
    speed = s.given("u1", "the speed of A before the collision", 1.5, 4, "m/s")
    s.given("u2", "the speed of B before the collision", 0.25 * speed, 0.7 * speed, "m/s")
    s.say(
        "On a smooth, level track, trolley A[ of mass $m1] runs to the right[ at $u1] and trolley B[ of mass $m2] runs "
        "to the left[ at $u2]. They collide, couple together and move off to the right."
    )
    s.find("v", "the speed of the coupled trolleys", "head_on_sticking(m1, u1, m2, u2)")
    s.find("w", "the closing speed", "closing_speed(v1=u1, v2=u2)", askable=False)
    s.find("Q", "the kinetic energy lost in the collision", "sticking_loss(m1, m2, w)")
    s.sketch(apparatus.trolleys)


@scene()
def shot_through(s: Story) -> None:
    s.given("m1", "the mass of the bullet", 6, 20, "g")
    speed = s.given("u", "the speed of the bullet as it enters", 320, 700, "m/s")
    s.given("v1", "the speed of the bullet as it comes out", 0.25 * speed, 0.55 * speed, "m/s")
    s.given("m2", "the mass of the block", 1, 3, "kg")
    s.say(
        "A bullet[ of mass $m1], flying horizontally[ at $u], passes almost instantly through a block[ of mass $m2] "
        "that hangs at rest on long strings.[ It comes out at $v1.]"
    )
    s.find("v2", "the speed of the block just afterwards", "passing_through(m1, u, v1, m2)")
    s.find("h", "the height through which the block then swings up", "smooth_ascent(v=0, u=v2, g=g)", "cm")


@scene()
def skaters(s: Story) -> None:
    first, second = s.random.sample(("Amara", "Chen", "Elif", "Jonas", "Priya", "Mateo", "Noor", "Sven"), 2)
    s.given("m1", f"{first}'s mass", 45, 85, "kg")
    s.given("m2", f"{second}'s mass", 45, 85, "kg")
    s.given("v1", f"{first}'s speed just after the push", 0.8, 2.5, "m/s")
    s.say(
        f"Two skaters, {first}[ ($m1)] and {second}[ ($m2)], stand at rest on level ice and push each other apart. "
        f"Friction is negligible during the push.[ {first} moves off at $v1.]"
    )
    s.find("v2", f"{second}'s speed just after the push", "recoil(m1, v1, m2)")
    s.next_stage()
    s.given("mu", "the coefficient of kinetic friction on the ice", 0.015, 0.05)
    s.say(f"{second} then glides until friction[, with a coefficient of $mu,] ends the motion.")
    s.find("d", f"the distance that {second} glides", "rough_stretch(v=0, u=v2, mu=mu, g=g)")


@scene()
def rocket_burn(s: Story) -> None:
    mass = s.given("m0", "the mass of the rocket before the burn", 2000, 40000, "kg")
    s.given("u", "the speed of the exhaust relative to the rocket", 2.2, 4.2, "km/s")
    rate = s.given("q", "the rate at which propellant is ejected", mass / 600, mass / 200, "kg/s")
    s.given("t", "the duration of the burn", 0.25 * mass / rate, 0.7 * mass / rate, "s")
    s.say(
        "Far from any planet, a rocket[ with a total mass of $m0] starts its engine. It ejects propellant at a steady "
        "rate[ of $q][, at $u relative to the rocket].[ The burn lasts $t.]"
    )
    s.find("F", "the thrust of the engine", "thrust(u, q)", "kN")
    s.find("m1", "the mass after the burn", "m0 - q*t", askable=False)
    s.find("v", "the speed that the rocket gains in the burn", "rocket_equation(u, m0, m1)")

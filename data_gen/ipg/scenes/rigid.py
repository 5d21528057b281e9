"""Bodies that turn, or are kept from turning."""

from data_gen.ipg.diagrams import apparatus
from data_gen.ipg.scenes.projectiles import fly_level
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=3, held_out=True)
def spun_up(s: Story) -> None:
    shape, body = s.pick(("disc", "disc"), ("sphere", "solid sphere"), ("point", "hoop"))
    name = body.split()[-1]
    mass = s.given("m", f"the mass of the {name}", 4, 40, "kg")
    s.given("r", f"the radius of the {name}", 15, 45, "cm")
    s.given("F", "the size of the force", 0.2 * mass, 0.9 * mass, "N")
    axis, rim = ("a fixed diameter", "equator") if shape == "sphere" else ("a fixed axle along its axis", "rim")
    s.say(
        f"A uniform {body}[ of mass $m][, with a radius of $r,] is free to turn without friction about {axis}. A "
        "constant "
        f"force[ of $F] acts tangentially at its {rim}, in the plane of rotation."
    )
    s.find(f"I_{shape}", "the moment of inertia", f"{shape}_inertia(m, r)", askable=False)
    s.find("tau", "the torque about the axis", "torque(F, r)", askable=False)
    s.find("alpha", f"the angular acceleration of the {name}", f"rotational_second_law(tau, I=I_{shape})")
    s.next_stage()
    s.given("t", "the time for which the force acts", 2, 9, "s")
    s.say(f"The {name} starts from rest, and the force acts[ for $t~ for some time].")
    s.find("omega", "the final angular speed", "spin_after_time(omega0=0, alpha=alpha, t=t)")
    s.find("turned", "the angle turned through in that time", "angle_turned(omega0=0, t=t, alpha=alpha)")
    s.find("K", f"the final kinetic energy of the {name}", f"rotational_energy(I=I_{shape}, omega=omega)")
    s.next_stage()
    inertia = s.values[f"I_{shape}"]
    s.given("I_wheel", "the moment of inertia of the flywheel", 0.5 * inertia, 2 * inertia, "kg m²")
    s.say(
        f"The force then stops, and a clutch joins the {name} to a stationary flywheel on the same axis."
        "[ The flywheel's moment of inertia is $I_wheel.]"
    )
    law = f"rotational_coupling(I1=I_{shape}, omega1=omega, I2=I_wheel)"
    s.find("omega_both", "the angular speed at which the two turn together", law)
    s.find("I_both", "the moment of inertia of the two", f"I_{shape} + I_wheel", askable=False)
    s.find("K_both", "the kinetic energy of the two as they turn together",
           "rotational_energy(I=I_both, omega=omega_both)")  # fmt: skip


@scene(weight=2)
def roundabout(s: Story) -> None:
    s.given("M", "the mass of the roundabout", 80, 220, "kg")
    radius = s.given("R", "the radius of the roundabout", 1.2, 2.2, "m")
    s.given("omega1", "the initial angular speed", 1, 2.6, "rad/s")
    s.say("A playground roundabout, a uniform disc[ of mass $M][ with a radius of $R], is turning freely[ at $omega1].")
    s.find("I1", "the moment of inertia of the roundabout", "disc_inertia(m=M, r=R)")
    s.find("L", "the angular momentum of the roundabout", "angular_momentum(I=I1, omega=omega1)")
    s.find("K", "the kinetic energy of the roundabout", "rotational_energy(I=I1, omega=omega1)")
    s.next_stage()
    s.given("m", "the mass of the sandbag", 15, 45, "kg")
    s.given("r", "the distance of the sandbag from the axis", 0.55 * radius, 0.88 * radius, "m")
    s.say("A compact sandbag[ of mass $m] is dropped vertically onto it[, $r from the axis,] and stays there.")
    s.say("Treat the sandbag as a particle.")
    s.find("I2", "the moment of inertia of the sandbag", "point_inertia(m, r)", askable=False)
    s.find("omega", "the angular speed after the sandbag lands", "rotational_coupling(I1, omega1, I2)")
    s.find("v", "the speed at which the sandbag is then carried round", "rim_speed(omega, r)")


@scene(weight=2)
def rolling_down(s: Story) -> None:
    s.given("r", "the radius of the body", 3, 12, "cm")
    if s.pick(True, False):
        s.given("h", "the height that the sphere loses", 0.4, 2.5, "m")
        s.quantities["r"].meaning = "the radius of the sphere"
        s.say(
            "A uniform solid sphere[ of radius $r] rolls from rest down a ramp without slipping[, losing $h in height]."
        )
        s.find("v", "the speed of its centre at the bottom", "rolling_sphere(g, h)")
    else:
        s.given("theta", "the angle of the ramp to the horizontal", 10, 30, "°")
        s.given("d", "the distance that the cylinder rolls", 1, 5, "m")
        s.quantities["r"].meaning = "the radius of the cylinder"
        s.say(
            "A uniform solid cylinder[ of radius $r] starts from rest and rolls[ $d] without slipping to the bottom of "
            "a "
            "ramp[ inclined at $theta to the horizontal]."
        )
        s.find("a", "the acceleration of its centre", "rolling_cylinder(g, theta)")
        s.find("v", "the speed of its centre at the bottom", "speed_after_distance(u=0, a=a, s=d)")
    s.find("omega", "its angular speed at the bottom", "rim_speed(v, r)")
    s.next_stage()
    s.given("H", "the height of the bench", 0.7, 1.2, "m")
    s.say("It rolls on across a level bench[ $H high] and flies horizontally off the edge. Drag plays no part.")
    fly_level(s, "it", "the edge")


@scene(weight=2)
def well_drum(s: Story) -> None:
    s.given("m", "the mass of the bucket", 2, 12, "kg")
    s.given("r", "the radius of the drum", 10, 25, "cm")
    s.given("I", "the moment of inertia of the drum", 0.08, 0.6, "kg m²")
    s.say(
        "A bucket[ of mass $m] hangs from a light rope wound round a drum[ of radius $r] on a frictionless horizontal "
        "axle.[ The drum's moment of inertia is $I.] The bucket is released from rest and the rope unwinds without "
        "slipping."
    )
    s.find("a", "the acceleration of the bucket", "unwinding_load(m, g, I, r)")
    s.find("T", "the tension in the rope", "support_accelerating_down(m, g, a)")
    s.next_stage()
    s.given("h", "the distance that the bucket descends", 3, 15, "m")
    s.say("The bucket descends[ $h] to the water in a well.")
    s.find("v", "the speed of the bucket as it reaches the water", "speed_after_distance(u=0, a=a, s=h)")
    s.find("omega", "the angular speed of the drum as the bucket reaches the water", "rim_speed(v, r)")


@scene(draws=True)
def ladder(s: Story) -> None:
    s.given("m", "the mass of the ladder", 8, 25, "kg")
    s.given("theta", "the angle between the ladder and the ground", 52, 75, "°")
    s.say(
        "A uniform ladder[ of mass $m] rests against a smooth vertical wall, with its foot on rough, level ground."
        "[ It makes an angle of $theta with the ground.]"
    )
    s.find("W", "the weight of the ladder", "weight(m, g)", askable=False)
    meaning = s.pick("the force of the wall on the ladder", "the friction force at the foot of the ladder")
    s.find("N", meaning, "ladder_wall_force(W, theta)")
    s.sketch(apparatus.ladder)


@scene(draws=True, held_out=True)
def loaded_beam(s: Story) -> None:
    s.given("M", "the mass of the beam", 15, 60, "kg")
    s.given("m", "the mass of the load", 30, 120, "kg")
    length = s.given("L", "the length of the beam", 3, 8, "m")
    s.given("x", "the distance of the load from the left end", 0.2 * length, 0.8 * length, "m")
    s.say(
        "A uniform horizontal beam[ of mass $M][, $L long,] rests on a support at each end. A small load[ of mass $m] "
        "sits on it[, $x from the left end]."
    )
    s.find("W_b", "the weight of the beam", "weight(m=M, g=g)", askable=False)
    s.find("W", "the weight of the load", "weight(m, g)", askable=False)
    s.find("R", "the force of the right-hand support on the beam", "beam_support(W_b, W, x, L)")
    s.find("R_left", "the force of the left-hand support on the beam", "W_b + W - R")
    s.sketch(apparatus.beam)


@scene(weight=2)
def swinging_rod(s: Story) -> None:
    s.given("m", "the mass of the rod", 0.5, 4, "kg")
    length = s.given("L", "the length of the rod", 0.8, 2, "m")
    s.given("d", "the distance from the pivot to the middle of the rod", 0.15 * length, 0.42 * length, "m")
    s.say(
        "A thin uniform rod[ of mass $m][, $L long,] can turn in a vertical plane about a frictionless pivot through a "
        "point on it[ $d from its middle~ away from its middle]."
    )
    s.find("I_c", "the moment of inertia about the middle", "rod_inertia(m, L)", askable=False)
    s.find("I", "the moment of inertia of the rod about the pivot", "parallel_axis(I_c, m, d)")
    s.say("It is held horizontal and released from rest.")
    s.find("omega", "the angular speed as the rod passes the vertical", "swinging_body(I, m, g, h=d)")
    s.find("J", "its angular momentum about the pivot as it passes the vertical", "angular_momentum(I, omega)")

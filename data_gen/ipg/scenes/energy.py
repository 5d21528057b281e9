"""Work, power and the exchange of energy."""

from data_gen.ipg.diagrams import forces
from data_gen.ipg.scenes.projectiles import fly_level
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(held_out=True)
def hill_run(s: Story) -> None:
    who = s.pick("skier", "skateboarder", "snowboarder")
    s.given("m", f"the mass of the {who}", 45, 90, "kg")
    height = s.given("h", "the vertical drop of the run", 5, 20, "m")
    s.given("v", f"the speed of the {who} at the bottom", 2.2 * height**0.5, 3.6 * height**0.5, "m/s")
    s.given("d", "the length of the run", 4 * height, 9 * height, "m")
    s.say(
        f"A {who}[ of mass $m] starts from rest and coasts down a run[ $d long][, losing $h in height][, and arrives "
        "at "
        "the bottom at $v]. Friction and drag act all the way."
    )
    s.find("U", "the potential energy lost", "potential_energy(m, g, h)", askable=False)
    s.find("K", "the kinetic energy gained", "kinetic_energy(m, v)", askable=False)
    s.find("Q", "the energy dissipated on the way down", "energy_with_losses(U, K)")
    s.find("f", "the resistive force averaged over the length of the run", "work_of_force(W=Q, s=d)")


@scene()
def hoist(s: Story) -> None:
    load = s.pick("pallet", "beam", "container")
    s.given("m", f"the mass of the {load}", 200, 2500, "kg")
    s.given("h", f"the height through which the {load} is raised", 6, 30, "m")
    s.given("t", "the time taken", 20, 70, "s")
    s.say(f"A crane raises a {load}[ of mass $m][ through $h] at a steady speed[, taking $t].")
    s.find("U", f"the potential energy that the {load} gains", "potential_energy(m, g, h)", "kJ")
    s.find("P", "the useful power of the crane", "average_power(W=U, t=t)", "kW")
    s.next_stage()
    s.given("eta", "the efficiency of the crane", 55, 88, "%")
    s.say("The crane is electric[, with an efficiency of $eta].")
    s.find("P_in", "the electrical power that the crane draws", "efficiency(eta, P_out=P)", "kW")


@scene(weight=2, draws=True)
def swinging_bob(s: Story) -> None:
    s.given("m", "the mass of the bob", 0.2, 3, "kg")
    s.given("L", "the length of the string", 0.6, 2.5, "m")
    s.given("theta", "the angle to the vertical from which the bob is released", 28, 70, "°")
    s.say(
        "A small bob[ of mass $m] hangs on a light string[ of length $L]. It is drawn aside, with the string taut"
        "[ and at $theta to the vertical], and released from rest. Air resistance is negligible."
    )
    s.find("h", "the height that the bob loses in swinging to its lowest point", "pendulum_drop(L, theta)")
    s.find("v", "the speed of the bob at its lowest point", "smooth_descent(u=0, g=g, h=h)")
    s.find("K", "the kinetic energy of the bob at its lowest point", "potential_energy(m, g, h)")
    s.sketch(forces.pendulum)
    s.next_stage()
    s.given("H", "the height of the lowest point of the swing above the floor", 0.5, 2, "m")
    s.say("Just as the bob passes its lowest point[, $H above the floor], the string is cut.")
    fly_level(s, "the bob", "the lowest point of the swing")


@scene()
def dropped_on_spring(s: Story) -> None:
    s.given("m", "the mass of the block", 0.5, 5, "kg")
    s.given("h", "the height above the top of the spring from which the block is dropped", 0.3, 1.5, "m")
    s.given("k", "the spring constant", 600, 5000, "N/m")
    s.say(
        "A block[ of mass $m] is dropped from rest onto a light vertical spring[ of stiffness $k]"
        "[, from $h above its top]. No energy is dissipated."
    )
    s.find("x", "the greatest compression of the spring", "drop_on_spring(m, g, h, k)", "cm")
    s.find("F", "the greatest force that the spring exerts", "hookes_law(k, x)")

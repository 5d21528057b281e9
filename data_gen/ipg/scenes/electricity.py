"""Charges, circuits and magnetic fields."""

from data_gen.ipg.diagrams import apparatus
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=3, draws=True, held_out=True)
def resistor_network(s: Story) -> None:
    s.given("V", "the emf of the battery", 9, 36, "V")
    for number, name in enumerate("XYZ", 1):
        s.given(f"R{number}", f"the resistance of {name}", 4, 60, "Ω")
    s.say(
        "A battery[ of emf $V], with negligible internal resistance, drives current through a resistor X[ of $R1] in "
        "series with a parallel pair of resistors, Y and Z.[ Y has a resistance of $R2.]"
        "[ Z has a resistance of $R3.]"
    )
    s.find("R_p", "the resistance of the parallel pair", "parallel_resistors(R1=R2, R2=R3)", askable=False)
    s.find("R", "the total resistance of the circuit", "series_resistors(R1, R2=R_p)")
    s.find("I", "the current through the battery", "ohms_law(V, R)")
    s.find("P1", "the power dissipated in X", "joule_heating(I, R=R1)")
    s.find("V_p", "the potential difference across Y", "ohms_law(I, R=R_p)")
    s.find("I2", "the current through Y", "ohms_law(V=V_p, R=R2)")
    s.find("I3", "the current through Z", "junction_rule(I, I1=I2)")
    s.sketch(apparatus.network)
    s.next_stage()
    power = s.find("P2", "the power dissipated in Y", "joule_heating(I=I2, R=R2)", askable=False)
    if power < 1:
        return
    s.given("m", "the mass of the water", 20 * power, 40 * power, "g")
    s.given("T2", "the final temperature of the water", 30, 45, "°C")
    heat = _warm_water(s, "All the heat from Y")
    s.find("t", "the time taken to warm the water", f"average_power(P=P2, W={heat})", "min")


def _warm_water(s: Story, source: str) -> str:
    """The water has the mass m, and ends at T2. Returns the name of the heat that this takes."""
    s.known("c", "the specific heat capacity of water", "4200 J/(kg K)")
    s.given("T1", "the initial temperature of the water", 10, 22, "°C")
    s.find("Q", "the heat that warms the water", "sensible_heat(m, c, T2, T1)", "kJ", askable=False)
    if s.pick(True, False):
        s.say(f"{source} goes into [$m of ~some ]water, and warms it[ from $T1][ to $T2].")
        return "Q"
    s.known("c_can", "the specific heat capacity of aluminium", "900 J/(kg K)")
    s.given("m_can", "the mass of the can", 400 * s.values["m"], 800 * s.values["m"], "g")
    s.say(
        f"{source} goes into [$m of ~some ]water and the aluminium can[ of mass $m_can] that holds it, and warms them "
        "together[ from $T1][ to $T2]."
    )
    s.find("Q_can", "the heat that warms the can", "sensible_heat(m=m_can, c=c_can, T2=T2, T1=T1)", "kJ", askable=False)
    s.find("Q_both", "the heat that warms the two", "Q + Q_can", askable=False)
    return "Q_both"


@scene(weight=4)
def immersion_heater(s: Story) -> None:
    way = s.pick("series", "parallel")
    s.given("V", "the voltage of the supply", 36, 120, "V")
    s.given("R1", "the resistance of the first coil", 10, 45, "Ω")
    s.given("R2", "the resistance of the second coil", 10, 45, "Ω")
    s.say(
        f"A heater has two coils, connected in {way} across an ideal [$V ]DC supply.[ The first coil has a resistance "
        "of $R1.][ The second coil has a resistance of $R2.]"
    )
    s.find("R", "the resistance of the heater", f"{way}_resistors(R1, R2)", askable=False)
    s.find("I", "the current through the supply", "ohms_law(V, R)")
    s.find("P", "the total power of the heater", "joule_heating(I, R)")
    s.next_stage()
    mass = s.given("m", "the mass of the water at the start", 0.3, 1.5, "kg")
    if s.pick(True, False):
        s.given("T2", "the final temperature of the water", 50, 90, "°C")
        heat = _warm_water(s, "All its heat")
        s.find("t", "the time taken to warm the water", f"average_power(P, W={heat})", within=(20, 3000))
        return
    s.known("T2", "the boiling point", "100 °C")
    heat = _warm_water(s, "All its heat")
    s.known("L", "the specific latent heat of vaporisation", "2260 kJ/kg")
    s.given("m_v", "the mass of water that boils away", 60 * mass, 200 * mass, "g")
    s.say("The water then boils, and the heater stays on until [$m_v~some] of it has turned to steam.")
    s.find("Q_v", "the energy that makes the steam", "latent_heat(m=m_v, L=L)", "kJ", askable=False)
    s.find("Q_all", "the total energy that the heater supplies", f"{heat} + Q_v", askable=False)
    s.find("t", "the total time for which the heater is on", "average_power(P, W=Q_all)", "min", within=(1, 90))


@scene()
def two_capacitors(s: Story) -> None:
    s.given("V", "the voltage of the supply", 9, 90, "V")
    s.given("C1", "the capacitance of X", 2, 47, "μF")
    s.given("C2", "the capacitance of Y", 2, 47, "μF")
    s.say(
        "Two uncharged capacitors, X[ of $C1] and Y[ of $C2], are connected in series to a [$V ]DC supply and left to "
        "charge."
    )
    s.find("C", "the combined capacitance", "series_capacitors(C1, C2)", "μF")
    s.find("Q", "the charge on each capacitor", "capacitor_charge(C, V)", "μC")
    s.find("V1", "the potential difference across X", "capacitor_charge(Q, C=C1)")
    s.find("U1", "the energy stored in X", "capacitor_energy(C=C1, V=V1)", "mJ")


@scene()
def charged_bead(s: Story) -> None:
    s.given("Q", "the charge on the sphere", 0.1, 0.9, "μC")
    s.given("r", "the distance of P from the centre of the sphere", 15, 60, "cm")
    s.say(
        "A small sphere in air carries a positive charge[ of $Q]. A point P lies[ $r from its centre~ some way from "
        "it]."
    )
    s.find("E", "the electric field strength at P", "point_charge_field(k=k_e, Q=Q, r=r)")
    s.next_stage()
    s.given("q", "the charge on the bead", 10, 90, "nC")
    s.given("m", "the mass of the bead", 0.5, 4, "g")
    s.say("A tiny bead[ of mass $m] with a positive charge[ of $q] is released at P. Only the electric force matters.")
    s.find("F", "the force on the bead at P", "electric_force(q, E)", "mN")
    s.find("a", "the initial acceleration of the bead", "second_law(F, m)")


@scene(weight=2)
def ion_beam(s: Story) -> None:
    ion, mass, charge = s.pick(
        ("proton", "1.67", "1.60"), ("deuteron", "3.34", "1.60"), ("helium nucleus", "6.64", "3.20")
    )
    s.known("m", f"the mass of the {ion}", f"{mass} × 10^-27 kg")
    s.known("q", f"the charge of the {ion}", f"{charge} × 10^-19 C")
    s.given("V", "the accelerating potential difference", 0.8, 20, "kV")
    s.say(
        f"A {ion}[ (mass $m, charge $q)] is accelerated from rest in a vacuum through a potential difference[ of $V]."
    )
    s.find("v", f"the speed that the {ion} reaches", "accelerated_charge(q, V, m)")
    s.next_stage()
    s.given("B", "the magnetic flux density", 0.08, 0.8, "T")
    s.say("It then enters a uniform magnetic field[ of $B] at right angles to the field lines.")
    s.find("r", "the radius of its path in the field", "gyration_radius(m, v, q, B)", "cm")
    s.find("F", f"the magnetic force on the {ion}", "centripetal_force(m, v, r)")


@scene(weight=2)
def rod_on_rails(s: Story) -> None:
    s.given("B", "the magnetic flux density", 0.2, 1.2, "T")
    s.given("L", "the distance between the rails", 20, 80, "cm")
    s.given("v", "the speed of the rod", 1.5, 8, "m/s")
    s.given("R", "the resistance of the resistor", 0.5, 6, "Ω")
    s.say(
        "A metal rod lies at right angles across two level, frictionless rails[ $L apart], in a uniform vertical "
        "magnetic "
        "field[ of $B]. It is pulled along them at a constant speed[ of $v]. A resistor[ of $R] joins the rails; all "
        "other resistance is negligible."
    )
    s.find("V", "the induced emf", "motional_emf(B, L, v)")
    s.find("I", "the current in the rod", "ohms_law(V, R)")
    s.find("F", "the force needed to keep the rod moving", "force_on_wire(B, I, L)")
    s.find("P", "the power of the pulling force", "power_at_speed(F, v)")

"""Heat, gases and engines."""

from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story

_WATER = ("4180 J/(kg K)", "4190 J/(kg K)", "4200 J/(kg K)")


@scene(weight=2)
def kettle(s: Story) -> None:
    s.known("c", "the specific heat capacity of water", s.pick(*_WATER))
    s.known("T2", "the boiling point", "100 °C")
    s.known("L", "the specific latent heat of vaporisation", "2260 kJ/kg")
    s.given("m", "the mass of water at the start", 0.6, 1.8, "kg")
    s.given("T1", "the initial temperature of the water", 12, 35, "°C")
    s.given("P", "the power of the kettle", 1.2, 3, "kW")
    s.say(
        "A kettle[ rated at $P] heats [$m of ~]water[ from $T1] to its boiling point[ of $T2]. All the energy goes "
        "into "
        "the water[, whose specific heat capacity is $c]."
    )
    s.find("Q", "the energy needed to reach the boiling point", "sensible_heat(m, c, T2, T1)", "kJ")
    s.find("t", "the time taken to reach the boiling point", "average_power(P, W=Q)")
    s.next_stage()
    s.given("m_v", "the mass of water that boils away", 40, 250, "g")
    s.say(
        "It stays on until [$m_v~some] of the water has boiled away.[ The specific latent heat of vaporisation is $L.]"
    )
    s.find("Q_v", "the energy that makes the steam", "latent_heat(m=m_v, L=L)", "kJ", askable=False)
    s.find("Q_all", "the total energy that the kettle supplies", "Q + Q_v")
    s.find("t_all", "the total time for which the kettle is on", "average_power(P, W=Q_all)")


@scene()
def quenching(s: Story) -> None:
    metal, capacity = s.pick(("copper", 385), ("iron", 450), ("aluminium", 900), ("brass", 380))
    s.known("c1", f"the specific heat capacity of {metal}", f"{capacity} J/(kg K)")
    s.known("c2", "the specific heat capacity of water", s.pick(*_WATER))
    s.given("m1", f"the mass of the {metal}", 0.3, 1.2, "kg")
    s.given("m2", "the mass of the water", 0.4, 1.5, "kg")
    s.given("T1", f"the initial temperature of the {metal}", 75, 99, "°C")
    s.given("T2", "the initial temperature of the water", 10, 24, "°C")
    s.say(
        f"A [$m1 ]piece of hot {metal}[ at $T1] is dropped into [$m2 of ~]water[ at $T2] in an insulated cup of "
        "negligible heat capacity."
    )
    s.find("T", "the final common temperature", "mixing(m1, c1, T1, m2, c2, T2)", "°C")
    s.find("Q", "the heat that the water gains", "sensible_heat(m=m2, c=c2, T2=T, T1=T2)", "kJ")


@scene(weight=3)
def heated_gas(s: Story) -> None:
    s.given("p", "the pressure of the gas", 110, 300, "kPa")
    s.given("V1", "the initial volume", 2, 20, "L")
    s.given("T1", "the initial temperature", 270, 320, "K")
    s.say(
        "A cylinder with a frictionless piston holds [$V1 of ~]<helium|argon|nitrogen>, an ideal gas[, at $T1]."
        "[ Its absolute pressure is $p.]"
    )
    s.find("n", "the number of moles of gas", "ideal_gas(p, V=V1, R=R_gas, T=T1)")
    s.next_stage()
    s.given("T2", "the final temperature", 420, 650, "K")
    s.say("The gas is heated slowly at constant pressure[ to $T2].")
    s.find("V2", "the final volume", "charles_law(V1, T2, T1)", "L")
    s.require("T2 > T1")
    s.require("V2 > V1")
    s.find("W", "the work done by the gas", "isobaric_work(p, V2, V1)")


@scene(weight=2)
def gas_under_a_piston(s: Story) -> None:
    s.given("M", "the mass of the piston", 10, 40, "kg")
    s.given("d", "the diameter of the piston", 6, 12, "cm")
    s.given("h", "the height of the gas column", 15, 50, "cm")
    s.given("T", "the temperature of the gas", 280, 400, "K")
    s.known("p0", "the pressure of the atmosphere", s.pick("100 kPa", "101 kPa"))
    s.say(
        "A frictionless piston[ of mass $M] rests on an ideal gas in an upright cylinder[ of inner diameter $d]."
        "[ Above it is the atmosphere, at $p0.~ Above it is the atmosphere.][ The gas column is $h high.]"
        "[ The gas is at $T.]"
    )
    s.find("W", "the weight of the piston", "weight(m=M, g=g)", askable=False)
    s.find("A", "the area of the piston", "circle_area(d)", askable=False)
    s.find("p_piston", "the pressure due to the piston", "pressure_force(F=W, A=A)", "kPa", askable=False)
    s.find("p", "the absolute pressure of the gas", "p0 + p_piston", "kPa")
    s.find("V", "the volume of the gas", "A*h", "L", askable=False)
    s.find("n", "the number of moles of gas", "ideal_gas(p, V, R=R_gas, T=T)")


@scene()
def gas_doing_work(s: Story) -> None:
    moles = s.given("n", "the number of moles of gas", 0.4, 3, "mol")
    s.given("T1", "the initial temperature", 270, 320, "K")
    s.given("T2", "the final temperature", 420, 650, "K")
    s.given("W", "the work done by the gas", 0.4 * moles, 1.6 * moles, "kJ")
    s.say(
        "A cylinder holds [$n of ~]<helium|argon|neon>, a monatomic ideal gas[, at $T1]. The gas is heated[ to $T2], "
        "and "
        "meanwhile does [$W of ~]work on a piston."
    )
    s.find("U", "the gain in the internal energy of the gas", "monatomic_energy(n, R=R_gas, T2=T2, T1=T1)", "kJ")
    s.find("Q", "the heat supplied to the gas", "first_law(U, W)", "kJ")


@scene()
def isothermal_expansion(s: Story) -> None:
    moles = s.given("n", "the number of moles of gas", 0.3, 3, "mol")
    s.given("T", "the temperature of the gas", 280, 450, "K")
    volume = s.given("V1", "the initial volume", 4 * moles, 12 * moles, "L")
    s.given("V2", "the final volume", 1.6 * volume, 3.5 * volume, "L")
    s.say(
        "[A sample of $n of an~An] ideal gas expands reversibly[ from a volume of $V1][ to a volume of $V2] at a "
        "constant "
        "temperature[ of $T]."
    )
    s.find("W", "the work done by the gas", "isothermal_work(n, R=R_gas, T=T, V2=V2, V1=V1)")
    s.find("p", "the final pressure of the gas", "ideal_gas(V=V2, n=n, R=R_gas, T=T)", "kPa")


@scene(weight=2, held_out=True)
def carnot_engine(s: Story) -> None:
    s.given("T_h", "the temperature of the hot reservoir", 450, 850, "K")
    s.given("T_c", "the temperature of the cold reservoir", 275, 320, "K")
    s.given("P_h", "the rate at which the engine takes in heat", 5, 80, "kW")
    s.say(
        "A Carnot engine takes in heat[ at a rate of $P_h] from a hot reservoir[ at $T_h], and rejects heat to a cold "
        "one[ at $T_c]."
    )
    s.find("eta", "the efficiency of the engine", "carnot_efficiency(T_c, T_h)", "%")
    s.find("P", "the mechanical power of the engine", "efficiency(eta, P_in=P_h)", "kW")
    s.find("P_c", "the rate at which the engine rejects heat", "engine_balance(P_h, P)", "kW")

"""Liquids at rest and in flow."""

from data_gen.ipg.diagrams import apparatus
from data_gen.ipg.scenes.projectiles import fly_level
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story

_LIQUIDS = (("water", "1000 kg/m³"), ("oil", "860 kg/m³"), ("brine", "1200 kg/m³"))


@scene()
def porthole(s: Story) -> None:
    s.known("rho", "the density of sea water", s.pick("1025 kg/m³", "1030 kg/m³"))
    s.given("h", "the depth of the window", 15, 300, "m")
    s.given("d", "the diameter of the window", 15, 45, "cm")
    s.say(
        "A submersible has a flat, round window[ $d in diameter], which is [$h ~]below the surface of the sea. The air "
        "inside is at the same pressure as the air at the surface.[ Sea water has a density of $rho.]"
    )
    s.find("p", "the pressure difference across the window", "pressure_at_depth(rho, g, h)", "kPa")
    s.find("A", "the area of the window", "circle_area(d)", askable=False)
    s.find("F", "the net force on the window due to the pressure difference", "pressure_force(p, A)", "kN")


@scene(weight=2, held_out=True)
def submerged_block(s: Story) -> None:
    liquid, density = s.pick(*_LIQUIDS)
    s.known("rho", f"the density of the {liquid}", density)
    s.given("m", "the mass of the casting", 1.5, 20, "kg")
    s.given("rho_s", "the density of the metal", 2600, 8900, "kg/m³")
    s.say(
        "A solid metal casting[ of mass $m] hangs at rest on a thin wire, fully submerged in "
        f"{liquid}[ of density $rho]."
        "[ The metal has a density of $rho_s.]"
    )
    s.find("V", "the volume of the casting", "density(m, rho=rho_s)", askable=False)
    s.find("B", "the buoyant force on the casting", "buoyant_force(rho, V, g)")
    s.find("W", "the weight of the casting", "weight(m, g)", askable=False)
    s.find("T", "the tension in the wire", "W - B")


@scene(weight=2, draws=True)
def narrowing_pipe(s: Story) -> None:
    liquid, density = s.pick(*_LIQUIDS)
    s.known("rho", f"the density of the {liquid}", density)
    wide = s.given("d1", "the diameter of the wide section", 6, 20, "cm")
    s.given("d2", "the diameter of the narrow section", 0.5 * wide, 0.7 * wide, "cm")
    s.given("v1", "the flow speed in the wide section", 1.2, 3, "m/s")
    s.given("p1", "the pressure in the wide section", 150, 320, "kPa")
    s.say(
        f"{liquid}[ of density $rho] flows steadily through a level, round pipe that narrows from a wide section"
        "[ $d1 in diameter] to a narrow one[ $d2 in diameter].[ In the wide section it moves at $v1.]"
        "[ The pressure in the wide section is $p1.] "
        "Treat the liquid as incompressible and free of viscosity."
    )
    s.find("A", "the area of the wide section", "circle_area(d=d1)", askable=False)
    s.find("Q", "the volume flow rate", "flow_rate(A, v=v1)", "L/s")
    s.find("v2", "the flow speed in the narrow section", "continuity(v1, d1, d2)")
    s.find("p2", "the pressure in the narrow section", "level_bernoulli(p1, rho, v1, v2)", "kPa", within=(30, 320))
    for condition in ("d1 > d2", "v1 < v2", "p1 > p2"):
        s.require(condition)
    s.sketch(apparatus.pipe)


@scene(weight=2)
def leaking_tank(s: Story) -> None:
    s.given("h", "the depth of the hole below the water surface", 0.5, 4, "m")
    s.given("d", "the diameter of the stream at the hole", 6, 25, "mm")
    s.say(
        "A wide, open tank has a small hole in its side[, $h below the water surface]. A round stream[ $d in diameter] "
        "comes out horizontally. <Ignore|Neglect> viscosity and air resistance."
    )
    s.find("v", "the speed at which the water leaves", "torricelli(g, h)")
    s.find("A", "the area of the stream", "circle_area(d)", askable=False)
    s.find("Q", "the volume flow rate", "flow_rate(A, v)", "L/s")
    s.next_stage()
    s.given("H", "the height of the hole above the ground", 0.4, 2.5, "m")
    s.say("The stream falls[ $H] to level ground.")
    fly_level(s, "the stream", "the hole")

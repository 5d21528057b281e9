"""Planets and what circles them."""

from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


def _planet(s: Story) -> float:
    radius = s.given("R", "the radius of the planet", 2400, 9000, "km")
    if s.pick(True, False):
        s.given("rho", "the mean density of the planet", 3200, 5800, "kg/m³")
        s.find("M", "the mass of the planet", "sphere_mass(R, rho)", askable=False)
    else:
        s.given("M", "the mass of the planet", 1.4e13 * radius**3, 2.4e13 * radius**3, "kg")
    s.say(
        "<Consider|Astronomers study> a spherical planet[ of radius $R] that has no atmosphere and hardly spins."
        "[ Its mass is $M.][ Its mean density is $rho.]"
    )
    return radius


@scene(weight=2)
def on_a_planet(s: Story) -> None:
    _planet(s)
    s.find("g_p", "the acceleration of free fall at its surface", "surface_gravity(G, M, R)")
    s.find("v_esc", "the escape speed from its surface", "escape_speed(G, M, R)", "km/s")
    s.next_stage()
    if s.pick(True, False):
        s.given("h", "the height from which the tool is dropped", 1.2, 12, "m")
        s.say("An astronaut there drops a tool from rest[, $h above the ground].")
        s.find("t", "the time that the tool takes to land", "fall_time(h, g=g_p)")
    else:
        s.given("L", "the length of the pendulum", 0.4, 2, "m")
        s.say("An astronaut there sets a simple pendulum[ of length $L] swinging through a small angle.")
        s.find("T", "the period of the pendulum", "pendulum_period(L, g=g_p)")


@scene(weight=3)
def satellite(s: Story) -> None:
    radius = _planet(s)
    s.given("h", "the height of the orbit above the surface", 0.1 * radius, 1.5 * radius, "km")
    s.given("m", "the mass of the satellite", 200, 3000, "kg")
    s.say("A satellite[ of mass $m] moves round it in a circular orbit[ $h above the surface].")
    s.find("r", "the radius of the orbit", "R + h", askable=False)
    s.find("F", "the gravitational force on the satellite", "universal_gravitation(G, M, m, r)")
    s.find("v", "the speed of the satellite", "orbital_speed(G, M, r)", "km/s")
    s.find("T", "the period of the orbit", "orbital_period(r, v)", "h", "How long does one orbit take?")
    s.find("K", "the kinetic energy of the satellite", "kinetic_energy(m, v)", "GJ")


@scene(held_out=True)
def two_moons(s: Story) -> None:
    inner = s.given("r1", "the radius of the inner moon's orbit", 2e5, 6e5, "km")
    s.given("r2", "the radius of the outer moon's orbit", 1.4 * inner, 3.5 * inner, "km")
    period = 1.77 * (inner / 4.22e5) ** 1.5
    s.given("T1", "the period of the inner moon", period, 3 * period, "days")
    s.say(
        "Two small moons move in circular orbits round a giant planet.[ The inner orbit has a radius of $r1.]"
        "[ The inner moon goes round once in $T1.][ The outer orbit has a radius of $r2.]"
    )
    s.find("T2", "the period of the outer moon", "keplers_third_law(T1, r1, r2)", "days")
    s.require("r2 > r1")
    s.require("T2 > T1")
    s.find("v", "the orbital speed of the outer moon", "orbital_period(T=T2, r=r2)", "km/s")

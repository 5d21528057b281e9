"""Oscillators, strings and sound."""

from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=2)
def spring_oscillator(s: Story) -> None:
    s.given("m", "the mass of the glider", 0.2, 2, "kg")
    s.given("k", "the spring constant", 15, 200, "N/m")
    s.say(
        "A glider[ of mass $m] oscillates on a level, frictionless track at the end of a light "
        "spring[ of stiffness $k]."
    )
    s.find("omega", "the angular frequency of the oscillation", "spring_frequency(k, m)")
    s.find("T", "the period of the oscillation", "period_of_rotation(omega)")
    s.find("f", "the frequency of the oscillation", "frequency_of_period(T)", "Hz")
    s.next_stage()
    reach = s.given("A", "the amplitude", 6, 25, "cm")
    s.given("x", "the distance of P from the equilibrium position", 0.3 * reach, 0.8 * reach, "cm")
    s.say("[The amplitude is $A. ]On its way the glider passes a point P[, $x from the equilibrium position].")
    s.find("v", "the speed of the glider at P", "oscillator_speed(omega, A, x)")
    s.find("p", "the size of the glider's momentum at P", "momentum(m, v)")


@scene(weight=2)
def sonometer(s: Story) -> None:
    s.given("m", "the mass of the load", 3, 12, "kg")
    s.given("mu", "the mass per unit length of the wire", 0.8, 6, "g/m")
    s.given("L", "the distance between the bridges", 40, 95, "cm")
    s.say(
        "A wire[ with a mass per unit length of $mu] is kept taut by a load[ of mass $m] that hangs from it over a "
        "frictionless pulley. The part between two fixed bridges[, $L apart,] is plucked."
    )
    s.find("T", "the tension in the wire", "weight(m, g)", askable=False)
    s.find("v", "the speed of transverse waves on the wire", "string_wave_speed(T, mu)")
    s.find("f", "the fundamental frequency of the plucked part", "string_fundamental(v, L)")
    s.next_stage()
    s.known("c", "the speed of sound", s.pick("340 m/s", "343 m/s"))
    s.say("The note spreads through the air[, where sound travels at $c].")
    s.find("lam", "the wavelength in air of the fundamental", "wave_equation(v=c, f=f)")


@scene(held_out=True)
def train_whistle(s: Story) -> None:
    s.known("c", "the speed of sound", s.pick("340 m/s", "343 m/s", "335 m/s"))
    s.given("L", "the length of the pipe", 12, 35, "cm")
    s.say(
        "A train's whistle is a pipe[ $L long], closed at one end, that sounds its fundamental. Ignore the end "
        "correction.[ The speed of sound, in the pipe and outside, is $c.]"
    )
    s.find("f0", "the frequency that the whistle emits", "closed_pipe(v=c, L=L)")
    s.next_stage()
    s.given("v", "the speed of the train", 20, 55, "m/s")
    s.say("The train runs[ at $v] through still air, straight towards a listener who is standing by the line.")
    s.find("f", "the frequency that the listener hears", "doppler_approaching(f0, c, v)")

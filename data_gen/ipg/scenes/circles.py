"""Motion on a circle."""

from data_gen.ipg.diagrams import forces
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=2)
def road_bend(s: Story) -> None:
    who, kind = s.pick("car", "van"), s.pick("flat", "icy", "banked")
    s.given("r", "the radius of the track", 30, 150, "m")
    if kind != "icy":
        s.given("mu", "the coefficient of static friction between the tyres and the road", 0.3, 0.75)
    if kind != "flat":
        s.given("theta", "the banking angle", 8, 22, "°")
    shape = "level" if kind == "flat" else "banked"
    s.say(
        f"A {who} drives round a {shape} circular test track[ of radius $r] at a constant speed."
        "[ The road is banked at $theta to the horizontal.][ The coefficient of static friction is $mu.]"
    )
    if kind == "icy":
        s.say(f"The road is so icy that there is no friction, yet the {who} keeps to a horizontal circle.")
    else:
        s.say("It goes as fast as it can without skidding.")
    law = {"flat": "flat_curve(mu, g, r)", "icy": "banked_curve(g, r, theta)"}.get(kind)
    s.find("v", f"the speed of the {who}", law or "banked_with_friction(g, r, theta, mu)")
    s.find("omega", "the angular speed", "rim_speed(v, r)", askable=False)
    s.find("T", "the time for one lap", "period_of_rotation(omega)")


@scene(weight=2, draws=True, held_out=True)
def conical_pendulum(s: Story) -> None:
    s.given("m", "the mass of the ball", 0.1, 2, "kg")
    s.given("L", "the length of the string", 0.5, 2, "m")
    s.given("theta", "the angle of the string to the vertical", 22, 60, "°")
    s.say(
        "A small ball[ of mass $m] on a light string[ of length $L] moves steadily round a horizontal circle, as a "
        "conical pendulum.[ The string makes an angle of $theta with the vertical.]"
    )
    s.find("omega", "the angular speed of the ball", "conical_pendulum(g, L, theta)")
    s.find("P", "the time for one revolution", "period_of_rotation(omega)")
    s.find("T", "the tension in the string", "conical_tension(m, g, theta)")
    s.sketch(forces.cone)


@scene()
def humpback_bridge(s: Story) -> None:
    s.given("m", "the mass of the car", 900, 1900, "kg")
    radius = s.given("r", "the radius of the arc", 18, 70, "m")
    s.given("v", "the speed of the car", 5 * radius**0.5, 9 * radius**0.5, "km/h")
    s.say("A car[ of mass $m] drives[ at $v] over a humpback bridge that forms a vertical circular arc[ of radius $r].")
    s.find("N", "the normal force on the car at the highest point", "crest_of_hill(m, g, v, r)", "kN")
    s.find("F", "the net vertical force on the car at the highest point", "centripetal_force(m, v, r)", "kN")


@scene()
def coin_on_turntable(s: Story) -> None:
    s.given("r", "the distance of the coin from the axis", 6, 25, "cm")
    s.given("mu", "the coefficient of static friction", 0.2, 0.7)
    s.say(
        "A coin lies on a level turntable[, $r from the axis].[ The coefficient of static friction is $mu.] The "
        "turntable is speeded up very gradually until the coin slips."
    )
    s.find(
        "omega", "the angular speed at which the coin slips", "turntable_limit(r, mu, g)", s.pick("rad/s", "rev/min")
    )
    s.find("v", "the speed of the coin just as it slips", "rim_speed(omega, r)")


@scene()
def starting_carousel(s: Story) -> None:
    s.given("r", "the distance of the seat from the axis", 2, 6, "m")
    s.given("alpha", "the angular acceleration", 0.08, 0.2, "rad/s²")
    s.given("t", "the time from the start to that moment", 2.5, 6, "s")
    s.say(
        "A carousel starts from rest with a constant angular acceleration[ of $alpha]. A seat is fixed to it[, $r from "
        "the axis]. Consider the moment[ $t~ some time] after the start."
    )
    s.find("omega", "the angular speed at that moment", "spin_after_time(omega0=0, alpha=alpha, t=t)")
    s.find("v", "the speed of the seat at that moment", "rim_speed(omega, r)")
    s.find("a_c", "the centripetal acceleration of the seat at that moment", "centripetal_acceleration(omega, r)")
    s.find("a_t", "the tangential acceleration", "speed_after_time(v, t, u=0)", askable=False)
    s.find("a", "the size of the seat's total acceleration at that moment", "total_acceleration(a_t, a_c)")

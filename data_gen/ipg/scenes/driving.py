"""A vehicle gathers speed, perhaps coasts up a hill, and then has to stop, turn or crash."""

from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=8)
def drive(s: Story) -> None:
    who = s.pick("car", "van", "taxi")
    s.given("m", f"the mass of the {who}", 950, 2100, "kg")
    start = s.pick(_against_resistance, _at_constant_power)
    start(s, who)
    speed = "v"
    if s.pick(True, False):
        s.next_stage()
        head = s.values["v"] ** 2 / 19.6
        s.given("h", "the height of the hill", 0.2 * head, 0.5 * head, "m")
        s.say("It then coasts, with the engine off and without losses, up a hill[ $h high] to a level road on top.")
        if start is _against_resistance:
            s.say("Ignore the resistance from the foot of the hill onwards.")
        speed = "v_top"
        s.find(speed, f"the speed of the {who} at the top of the hill", "smooth_ascent(u=v, g=g, h=h)", within=(7, 30))
    s.next_stage()
    s.pick(_skid, _brake, _corner, _crash)(s, who, speed)


def _against_resistance(s: Story, who: str) -> None:
    s.given("F", "the driving force", 1.8e-3 * s.values["m"], 3.2e-3 * s.values["m"], "kN")
    s.given("f", "the resistive force", 300, 800, "N")
    s.say(
        f"A {who}[ of mass $m] starts from rest on a straight, level road. A constant driving force[ of $F] acts on "
        "it, against a constant resistance[ of $f].",
        f"A [$m ]{who} pulls away from rest along a straight, level road, with a steady driving force[ of $F] and a "
        "steady resistive force[ of $f].",
    )
    s.find("F_net", f"the net force on the {who}", "F - f", askable=False)
    s.find("a", f"the acceleration of the {who}", "second_law(F=F_net, m=m)")
    if s.pick(True, False):
        s.given("t", f"the time for which the {who} speeds up", 6, 12, "s")
        s.say("It speeds up like this for [$t~some time].")
        law = "speed_after_time(u=0, a=a, t=t)"
    else:
        s.given("d", f"the distance over which the {who} speeds up", 40, 150, "m")
        s.say("It speeds up like this over [$d~some distance].")
        law = "speed_after_distance(u=0, a=a, s=d)"
    s.find("v", f"the speed that the {who} reaches", law, within=(9, 32))


def _at_constant_power(s: Story, who: str) -> None:
    s.given("P", "the power delivered to the wheels", 20, 55, "kW")
    s.given("t", f"the time for which the {who} speeds up", 5, 12, "s")
    s.say(
        f"A {who}[ of mass $m] starts from rest on a straight, level road, and speeds up for [$t~some time]. Meanwhile "
        "the engine delivers a constant power[ of $P] to the wheels, and all of it becomes kinetic energy of forward "
        "motion."
    )
    s.find("W", "the work done by the engine", "average_power(P, t)", "kJ")
    s.find("v", f"the speed that the {who} reaches", "work_energy_theorem(W=W, m=m, u=0)", within=(9, 32))


def _skid(s: Story, who: str, speed: str) -> None:
    s.say(f"The driver then brakes so hard that the wheels lock, and the {who} skids to rest.")
    _to_rest(s, f"the {who}", speed)


def _to_rest(s: Story, thing: str, speed: str) -> None:
    s.given("mu", "the coefficient of kinetic friction in the skid", 0.4, 0.8)
    s.say(f"[In the skid, the coefficient of kinetic friction is $mu. ]Only sliding friction slows {thing}.")
    s.find("a_skid", "the deceleration in the skid", "sliding_deceleration(mu, g)", askable=False)
    s.find("d_skid", "the length of the skid", f"braking_distance(u={speed}, a=a_skid)",
           question=f"How far does {thing} skid?")  # fmt: skip
    s.find("t_skid", "the duration of the skid", f"braking_time(u={speed}, a=a_skid)",
           question=f"For how long does {thing} skid?")  # fmt: skip


def _brake(s: Story, who: str, speed: str) -> None:
    s.given("F_brake", "the total retarding force during braking", 3e-3 * s.values["m"], 7e-3 * s.values["m"], "kN")
    s.say(f"The driver then brakes, and a constant total retarding force[ of $F_brake] brings the {who} to rest.")
    s.find("K", "the kinetic energy before braking", f"kinetic_energy(m=m, v={speed})", "kJ", askable=False)
    s.find("d_brake", "the braking distance", "work_of_force(W=K, F=F_brake)")
    s.find("p", "the momentum before braking", f"momentum(m=m, v={speed})", askable=False)
    s.find("t_brake", f"the time that the {who} takes to brake to rest", "impulse_of_force(J=p, F=F_brake)")


def _corner(s: Story, who: str, speed: str) -> None:
    square = s.values[speed] ** 2
    s.given("r", "the radius of the bend", square / 5, square / 2, "m")
    if s.pick(True, False):
        s.say(f"Keeping to this speed, the {who} then rounds an unbanked, level bend[ of radius $r].")
        meaning = "the least coefficient of static friction that can supply the centripetal force"
        s.find("mu_least", meaning, f"flat_curve(v={speed}, g=g, r=r)")
    else:
        s.say(f"Keeping to this speed, the {who} then rounds a banked bend[ of radius $r], and needs no sideways grip.")
        s.find("bank", "the banking angle", f"banked_curve(v={speed}, g=g, r=r)")


def _crash(s: Story, who: str, speed: str) -> None:
    s.given("m_parked", "the mass of the trailer", 600, 2400, "kg")
    s.say(
        f"The {who} then runs at this speed into an empty, parked trailer[ of mass $m_parked], and the two "
        "lock together."
    )
    law = f"sticking_collision(m1=m, u={speed}, m2=m_parked)"
    s.find("v_wreck", "the speed of the wreck just after the crash", law)
    s.next_stage()
    s.say("The wreck skids to rest on a level stretch.")
    _to_rest(s, "the wreck", "v_wreck")

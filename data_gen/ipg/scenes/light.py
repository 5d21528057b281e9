"""Rays, lenses and fringes."""

from data_gen.ipg.diagrams import apparatus
from data_gen.ipg.scenes.registry import scene
from data_gen.ipg.scenes.story import Story


@scene(weight=2, draws=True, held_out=True)
def glass_slab(s: Story) -> None:
    s.given("n", "the refractive index of the glass", 1.45, 1.8, figures=3)
    s.given("theta1", "the angle of incidence", 30, 68, "°")
    s.given("t", "the thickness of the slab", 2, 9, "cm")
    s.say(
        "A ray of light in air strikes a parallel-sided glass slab[ $t thick][ at $theta1 to the normal~ obliquely] "
        "and "
        "passes through it.[ The refractive index of the glass is $n.]"
    )
    s.find("theta2", "the angle of refraction in the glass", "snells_law(n1=1, theta1=theta1, n2=n)")
    s.find("d", "the perpendicular distance between the emerging ray and the line of the incident ray",
           "slab_shift(t, theta1, theta2)", "cm")  # fmt: skip
    s.sketch(apparatus.slab)


@scene()
def light_guide(s: Story) -> None:
    s.known("c", "the speed of light in vacuum", "3.00 × 10^8 m/s")
    s.given("theta", "the critical angle", 36, 44, "°")
    s.say("A bare, straight glass fibre is surrounded by air.[ The critical angle at its surface is $theta.]")
    s.find("n", "the refractive index of the glass", "critical_angle(theta)")
    s.find("v", "the speed of light in the glass", "speed_in_medium(c, n)")


@scene(weight=2, draws=True)
def lens_image(s: Story) -> None:
    if s.pick(True, False):
        s.given("n", "the refractive index of the glass", 1.48, 1.7, figures=3)
        s.given("R1", "the radius of curvature of the first face", 12, 35, "cm")
        s.given("R2", "the radius of curvature of the second face", 12, 35, "cm")
        s.say(
            "A thin biconvex lens in air is made of glass[ of refractive index $n].[ Its first face has a radius of "
            "curvature of $R1.][ Its second face has a radius of curvature of $R2.]"
        )
        focus = s.find("f", "the focal length of the lens", "lensmaker(n, R1, R2)", "cm")
    else:
        focus = s.given("f", "the focal length of the lens", 8, 30, "cm")
        s.say("A thin converging lens[ of focal length $f] stands on an optical bench.")
    s.sketch(apparatus.lens)
    s.next_stage()
    s.given("u", "the distance of the pin from the lens", 1.35 * focus, 3.5 * focus, "cm")
    s.given("h_o", "the height of the pin", 1.5, 5, "cm")
    s.say(
        "A pin[ $h_o tall] stands upright on the axis[, $u from the lens], and a sharp image of it is caught on a "
        "screen."
    )
    s.find("v", "the distance from the lens to the screen", "real_image(f, u)", "cm")
    s.find("h_i", "the height of the pin's image", "image_height(h_o, v, u)", "cm")
    s.sketch(apparatus.pin_and_screen)


@scene()
def double_slit(s: Story) -> None:
    s.given("lam", "the wavelength of the light", 430, 680, "nm", figures=3)
    s.given("d", "the separation of the slits", 0.15, 0.6, "mm")
    s.given("D", "the distance from the slits to the screen", 1, 3.5, "m")
    s.say(
        "Laser light[ of wavelength $lam] falls normally on two narrow slits[ $d apart], and fringes form on a "
        "screen[ $D away]."
    )
    s.find("y", "the spacing of neighbouring bright fringes near the centre", "fringe_spacing(lam, D, d)", "mm")

"""Writes recipes/standing-waves/, the problems of `quickstart-vision`: one question, and a figure for each problem.

The answer sets the number of loops, and nothing else. A held-out figure is drawn again if the audit's perceptual hash
takes it for one of training's.
"""

import itertools
import random
import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from data_gen.audit.evidence.figures import Figures
from data_gen.problem import Problem, write_problems

FOLDER = Path(__file__).resolve().parents[1] / "recipes" / "standing-waves"
QUESTION = "How many half wavelengths fit on this string?"
ANSWERS = (2, 3, 4)  # SmolVLM takes a single loop for two so firmly that no rollout finds its answer.
EACH_ANSWER = {"train": 10, "held-out": 16}  # The vision tower takes 3 CPU-seconds for a figure.
SIDE = 512  # One of SmolVLM's tiles.
COLOURS = ("crimson", "royalblue", "seagreen", "darkorange", "purple", "teal", "goldenrod", "deeppink")


def standing_wave(loops: int, chance: random.Random) -> Image.Image:
    """A string between two walls, with the area that it sweeps in colour."""
    figure = Image.new("RGB", (SIDE, SIDE), "white")
    draw = ImageDraw.Draw(figure)
    left, right, middle = chance.randint(20, 80), SIDE - chance.randint(20, 80), chance.randint(170, SIDE - 170)
    amplitude, wall = chance.randint(35, 80), chance.randint(8, 18)
    x = np.linspace(left, right, 241)
    swing = amplitude * np.sin(loops * np.pi * np.linspace(0, 1, len(x)))
    sides = [list(zip(x, middle + sign * swing, strict=True)) for sign in (1, -1)]
    draw.polygon(sides[0] + sides[1][::-1], fill=chance.choice(COLOURS))
    thickness = chance.randint(3, 7)
    for side in sides:
        draw.line(side, "black", thickness, joint="curve")
    top, bottom = middle - chance.randint(60, 160), middle + chance.randint(60, 160)
    for edge in (left - wall, right):
        draw.rectangle((edge, top, edge + wall, bottom), "grey")
    return figure.convert("P", palette=Image.Palette.ADAPTIVE, colors=4)


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "figures").mkdir(parents=True)
    numbers, figures = itertools.count(), Figures()

    def problem_unlike(others: list[Problem], loops: int) -> Problem:
        while True:
            number = next(numbers)
            path = FOLDER / "figures" / f"{number:03d}.png"
            standing_wave(loops, random.Random(path.name)).save(path, optimize=True)
            problem = Problem(id=f"wave-{path.stem}", problem=QUESTION, answer=str(loops), images=[str(path)])
            if all(figures.differ(problem, other) for other in others):
                return problem
            path.unlink()

    earlier: list[Problem] = []
    for split, count in EACH_ANSWER.items():
        earlier = [problem_unlike(earlier, loops) for loops in ANSWERS * count]
        write_problems(FOLDER / f"{split}.jsonl", earlier)


if __name__ == "__main__":
    main()

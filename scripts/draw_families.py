"""Draws the pictures of docs/families.md, and prints their problems.

python scripts/draw_families.py
"""

import tempfile
from pathlib import Path

from PIL import Image

from data_gen.ipg.families import NAMES
from data_gen.ipg.posing.stream import fresh_problem

FOLDER = Path(__file__).parent.parent / "docs" / "images" / "families"
LEVEL = 3


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            problem = fresh_problem(name, LEVEL, 1, Path(folder))
            with Image.open(problem.images[0]) as image:
                image.quantize(16).save(FOLDER / f"{name}.png", optimize=True, bits=4)
            print(f"{name}: {problem.problem}\n{problem.answer}\n")


if __name__ == "__main__":
    main()

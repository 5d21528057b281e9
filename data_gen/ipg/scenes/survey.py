"""What a scene's stories are like, from a fixed sample of them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from random import Random

from data_gen.ipg.formulas.library import Library, shipped_library
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.rejection import Rejected
from data_gen.ipg.scenes import Scene, scenes_for
from data_gen.ipg.scenes.story import Story
from data_gen.ipg.sizes import Sizes

_FEWEST = 8


@cache
def held_out_formulas() -> frozenset[frozenset[str]]:
    """The sets of formulas that the problems of the held-out scenes use."""
    library = shipped_library()
    return frozenset(
        formulas
        for scene in scenes_for(library)
        if scene.held_out
        for story in _stories(scene, library, 24)
        for _, _, formulas in story.results()
    )


@cache
def usual_sizes(scene: Scene, library: Library) -> Mapping[tuple[str, str], Sizes]:
    """By a quantity's name and unit."""
    found = defaultdict(list)
    for story in _stories(scene, library, 80 + 30 * scene.weight):
        for name, quantity in story.quantities.items():
            if quantity.askable and (number := read_unit(quantity.unit).from_si(story.values[name])):
                found[name, quantity.unit].append(math.log(abs(number)))
    return {key: Sizes(logarithms) for key, logarithms in found.items() if len(logarithms) >= _FEWEST}


def _stories(scene: Scene, library: Library, tries: int) -> Iterator[Story]:
    random = Random(f"survey {scene.name}")
    for _ in range(tries):
        story = Story(random, library)
        try:
            scene.tell(story)
        except Rejected:
            continue
        yield story

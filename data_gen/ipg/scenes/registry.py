"""The `@scene` decorator, and the list that it fills."""

from collections.abc import Callable
from dataclasses import dataclass

from data_gen.ipg.scenes.story import Story

Tell = Callable[[Story], None]


@dataclass(frozen=True)
class Scene:
    name: str
    tell: Tell
    weight: int = 1
    """How often it is drawn. A scene with many forms deserves more."""
    draws: bool = False
    held_out: bool = False
    """It belongs to the test split. Once released, a scene stays where it is."""
    formula: str = ""
    """The user's formula that a plain scene is made for."""


SCENES: list[Scene] = []


def scene(weight: int = 1, draws: bool = False, held_out: bool = False) -> Callable[[Tell], Tell]:
    def register(tell: Tell) -> Tell:
        SCENES.append(Scene(tell.__name__, tell, weight, draws, held_out))
        return tell

    return register

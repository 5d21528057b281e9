"""Draws problems from the scenes until there are enough, or no scene has a new one."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from data_gen.ipg import picture
from data_gen.ipg.composer.plan import Plan, make_plan
from data_gen.ipg.composer.wording import write_statement
from data_gen.ipg.diagrams.canvas import Canvas
from data_gen.ipg.distractors import LAYOUTS, Question
from data_gen.ipg.formulas.library import Library
from data_gen.ipg.record import Draft, Made, finish
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.request import MAX_FORMULAS, Request, Split
from data_gen.ipg.scenes import Scene, scenes_for
from data_gen.ipg.scenes.story import Story
from data_gen.ipg.scenes.survey import usual_sizes
from data_gen.ipg.statement import stated_order
from data_gen.ipg.verifier import effects, solve

SOURCE = "ipg-composer"
_PATIENCE = 200
"""Failures in a row, for each unit of a scene's weight up to 10, after which it is taken to have nothing more."""
_UNFIT = 8
"""What a story that misses the flags counts for, while its scene has never met them."""
_ONE_IN = 10
"""No scene gives more than one problem in this many, while others can."""
_LEAST_SPREAD = 2
_EFFECTS = (0.02, 6)
"""Stricter than the verifier: each given matters, and rounding on the way stays within the tolerance."""


class Composer:
    def __init__(self, request: Request, library: Library, figures: Path = Path()) -> None:
        self.request, self.library, self.figures = request, library, figures
        self.rejections: Counter[str] = Counter()
        self.shortfall = ""
        """Why it ended early, and which flags to change."""
        self._random = Random(f"composer {request.seed}")
        self._scenes = list(filter(request.takes, scenes_for(library)))
        self._made: Counter[str] = Counter()
        self._questions: dict[tuple[str, str, str], Question] = {}
        self._seen: set[bytes] = set()
        self._failures: Counter[tuple[str, bool, bool]] = Counter()

    def __iter__(self) -> Iterator[Made]:
        """Ends early when the request allows no more distinct problems."""
        share, drawn = self.request.diagrams, 0
        for number in range(self.request.count):
            pictured = drawn + 0.5 <= share * (number + 1)
            choices = self.request.wants_choices(self._random)
            made = self._next(pictured, choices)
            if not made:
                self.shortfall = self._shortfall(pictured)
                return
            drawn += pictured
            yield made

    def _shortfall(self, pictured: bool) -> str:
        request = self.request
        mends = {
            "lower --diagrams": pictured,
            "widen --chapter": bool(request.chapters),
            "widen --formulas": request.formulas != (1, MAX_FORMULAS),
        }
        advice = ", or ".join(mend for mend, helps in mends.items() if helps) or "add a chapter with --library"
        lacking = "distinct problems with a diagram" if pictured else "distinct problems"
        return f"these flags allow no more {lacking}{self._in_other_split(pictured)}. {advice.capitalize()}"

    def _in_other_split(self, pictured: bool) -> str:
        if self.request.split is Split.ALL:
            return ""
        other = Split.TEST if self.request.split is Split.TRAIN else Split.TRAIN
        if not Composer(replace(self.request, split=other), self.library)._next(pictured, choices=False):
            return ""
        return (
            f" in the {self.request.split} split. The {other} split has some, and --split all takes both, but then "
            "training and test files overlap"
        )

    def _next(self, pictured: bool, choices: bool) -> Made | None:
        while scenes := [
            scene
            for scene in self._scenes
            if (scene.draws or not pictured)
            and self._failures[scene.name, pictured, choices] < _PATIENCE * min(scene.weight, 10)
        ]:
            # Where the flags leave too few scenes to keep to the share, those used least go next.
            most = max((self._made.total() + 1) // _ONE_IN - 1, min(self._made[scene.name] for scene in scenes))
            scenes = [scene for scene in scenes if self._made[scene.name] <= most]
            (scene,) = self._random.choices(scenes, [scene.weight for scene in scenes])
            try:
                made = self.attempt(scene, pictured, choices)
            except Rejected as rejection:
                self.rejections[rejection.reason] += 1
                unfit = rejection.reason is Reason.OFF_REQUEST and not self._made[scene.name]
                self._failures[scene.name, pictured, choices] += _UNFIT if unfit else 1
            else:
                self._made[scene.name] += 1
                self._failures[scene.name, pictured, choices] = 0
                return made
        return None

    def attempt(self, scene: Scene, pictured: bool = False, choices: bool = False) -> Made:
        story = Story(self._random, self.library)
        scene.tell(story)
        plan = make_plan(story, self.request)
        program, unit = plan.program, story.quantities[plan.program.answer].unit
        # The same numbers in other words are not a new problem.
        content = _key(program.signature, *sorted(given.text for given in plan.givens.values()))
        if content in self._seen:
            raise Rejected(Reason.DUPLICATE, "the same problem was made before")
        _check_sound(plan, unit)
        question = self._question(scene, program.answer, unit) if choices else None
        figure, hidden = self._draw(story, plan, choices) if pictured else (None, [])
        statement = write_statement(story, plan, pictured, hidden, with_unit=not choices)
        if _key(statement) in self._seen:
            raise Rejected(Reason.DUPLICATE, "the same text was made before")
        order = stated_order(statement, {name: given for name, given in plan.givens.items() if name not in hidden})
        draft = Draft(
            statement,
            program,
            {name: plan.givens[name] for name in (*order, *hidden)},
            unit,
            SOURCE,
            self.request.topic(program.formulas, self.library),
            notes={"scene": scene.name},
            meanings={name: quantity.meaning for name, quantity in story.quantities.items()},
            units={name: quantity.unit for name, quantity in story.quantities.items()},
            figure=figure,
            only_in_figure=hidden,
            question=question,
        )
        problem = finish(draft, self.library, self._random if choices else None, self.figures)
        self._seen.update((content, _key(statement)))
        return Made(problem, figure)

    def _question(self, scene: Scene, name: str, unit: str) -> Question | None:
        usual = usual_sizes(scene, self.library).get((name, unit))
        if scene.formula and (not usual or usual.spread < _LEAST_SPREAD):
            return None  # Four options do not fit into so narrow a range, and a user's chapter may have no other.
        if not usual:
            raise Rejected(Reason.CHOICES, "the scene asks this too rarely to tell which sizes are usual")
        return self._questions.setdefault((scene.name, name, unit), Question(usual, self._random.randrange(LAYOUTS)))

    def _draw(self, story: Story, plan: Plan, choices: bool) -> tuple[bytes, list[str]]:
        unit = story.quantities[plan.program.answer].unit.replace("°", "")
        texts = {name: given.text for name, given in plan.givens.items()}
        told = story.quantities[plan.result].stage
        values = {name: value for name, value in story.values.items() if story.quantities[name].stage <= told}
        canvas = Canvas(texts, values, {plan.program.answer: f"? {unit}".strip()})
        for stage, draw in story.sketches:
            if stage <= told:
                draw(canvas)
        if choices and canvas.shows_answer:
            raise Rejected(Reason.FIGURE, "the right option could be picked by measuring the picture")
        if not (canvas.labels and canvas.is_legible() and canvas.is_clear()):
            raise Rejected(Reason.FIGURE, "the picture would show none of the givens, or a label would be covered")
        share = self._random.choice((0, 0.6, 0.6, 0.6, 1, 1))
        hidden = [name for name in canvas.labels if self._random.random() < share]
        return picture.encode(canvas.render(), canvas.labels), hidden


def _check_sound(plan: Plan, unit: str) -> None:
    values = solve(plan.program, plan.givens, unit)
    if abs(values[plan.program.answer] / plan.expected - 1) > 0.03:
        raise Rejected(Reason.ILL_CONDITIONED, "the rounded measurement does not lead back to the story's value")
    for name, effect in effects(plan.program, plan.givens, values, unit).items():
        if not _EFFECTS[0] < effect < _EFFECTS[1]:
            reason = Reason.UNUSED_GIVEN if effect <= _EFFECTS[0] else Reason.ILL_CONDITIONED
            raise Rejected(reason, f"{name} matters too little or too much")


def _key(*parts: str) -> bytes:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=12).digest()

"""Checks a family's problem by making it again. Of the record, only a name, a level, a form and a number are used."""

from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from data_gen.ipg import picture
from data_gen.ipg.families import LEVELS, NAMES
from data_gen.ipg.posing.pose import Posed
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.request import Form
from data_gen.problem import Problem

_FIELDS = {
    "problem": Reason.STATEMENT,
    "choices": Reason.CHOICES,
    "answer": Reason.WRONG_ANSWER,
    "unit": Reason.UNITS,
    "solution": Reason.WRONG_ANSWER,
    "sub_questions": Reason.RECORD,
    "tolerance": Reason.RECORD,
    "answer_kind": Reason.RECORD,
}


class _Notes(BaseModel):
    family_format: Literal[1]
    family: str = Field(pattern=f"^({'|'.join(NAMES)})$")
    level: int = Field(ge=LEVELS[0], le=LEVELS[-1])
    form: Literal["numeric", "choice", "symbolic"]
    draw: str = Field(pattern=r"^d[0-9]{1,20}$")
    figure_digest: str | None = None


def verify(problem: Problem) -> None:
    """Raise `Rejected` with the first fault. Both methods solve the problem again."""
    metadata = _filled(problem.metadata)
    try:
        notes = _Notes.model_validate(metadata)
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise Rejected(Reason.RECORD, f"metadata.{field} is missing, or is not as `generate` writes it") from None
    posed = Posed(notes.family, notes.level, Form(notes.form), int(notes.draw[1:]))
    again = posed.problem(pictured=bool(notes.figure_digest))
    for field, reason in _FIELDS.items():
        if getattr(problem, field) != getattr(again, field):
            raise Rejected(reason, f"'{field}' is not what this draw of {notes.family} gives")
    for key, value in again.metadata.items():
        if metadata.get(key) != value:
            raise Rejected(Reason.RECORD, f"metadata.{key} is not what this draw of {notes.family} gives")
    if "conservation" in metadata:
        raise Rejected(Reason.RECORD, "metadata.conservation was added, and would change the dense reward")
    if len(problem.images) != bool(notes.figure_digest):
        raise Rejected(Reason.FIGURE, "its images are not the one picture that was drawn for it")
    for image in problem.images:
        if picture.labels_of(picture.read_picture(image), notes.figure_digest) != posed.labels():
            raise Rejected(Reason.FIGURE, "the picture was drawn for another problem")


def _filled(mapping: dict[str, Any]) -> dict[str, Any]:
    """A table, such as a Parquet file, gives each record the keys of all the others, empty."""
    return {
        key: _filled(each) if key == "mistakes" and isinstance(each, dict) else each
        for key, each in mapping.items()
        if each is not None
    }

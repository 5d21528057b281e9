"""One request: its parameters, its subject, the addresses that lead on from it, and its page."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from starlette.responses import HTMLResponse

from data_gen.decisions import Decision
from data_gen.problem import MARKER, Problem, question_text, unescaped
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import excerpt, render
from physics_r1.viewer.deciding import Key
from physics_r1.viewer.site import Site
from physics_r1.viewer.subjects.subject import Subject

TEMPLATES = Path(__file__).with_name("templates")
Kind = TypeVar("Kind", bound=Subject)
Item = TypeVar("Item")
_LONGEST_TEXT = 200_000


class NotFound(Exception):
    """The address names something that is not there. The message says what."""


class Visit:
    def __init__(self, site: Site, token: str, path: str, query: Mapping[str, str], body: Mapping[str, Any]) -> None:
        self.site, self.token, self.path, self.body = site, token, path, body
        self.query = {name: value for name, value in query.items() if value and name != "token"}
        name = self.query.get("in", site.home)
        self.subject = site.open(name) if name else None
        self.notes: list[str] = []
        # Taken before anything is read, so that a change during the request is not missed.
        self._state = self.subject.state() if self.subject else {"version": ""}
        self._typesetter = Typesetter(200_000)

    def of(self, kind: type[Kind]) -> Kind:
        if not isinstance(self.subject, kind):
            name = self.query.get("in")
            raise NotFound(
                f"There is no '{name}' here." if name and not self.subject else "That page is not for this folder."
            )
        return self.subject

    def follow(self, seconds: float) -> None:
        """Give the index a moment, and the page what it holds by then."""
        subject = self.of(Subject)
        subject.follow(seconds)
        self._state = subject.state()

    def get(self, name: str, default: str = "") -> str:
        return self.query.get(name, default)

    def number(self, name: str, read: Callable[[str], float] = int) -> Any:
        """None for one that is absent. One that is no number gets a note."""
        try:
            value = read(self.query[name].strip().replace("−", "-").replace(",", "" if read is int else "."))
        except KeyError:
            return None
        except ValueError:
            value = math.nan
        if abs(value) < 2**31:
            return value
        self.notes.append(f"'{self.query[name][:40]}' is not a number that {name} can be, so it is ignored.")
        return None

    def paged(self, total: int, size: int) -> slice:
        """The part of a long list that is shown."""
        start = size * min(max(0, (self.number("page") or 1) - 1), max(0, total - 1) // size)
        return slice(start, min(total, start + size), size)

    def url(self, path: str, subject: str | None = None, **query: object) -> str:
        """The token is in every address, and in no cookie: a browser would send that to every port of the machine."""
        name = subject or (self.subject and self.subject.name)
        given = {"in": None if name == self.site.home else name, **query, "token": self.token}
        return f"{path}?{urlencode({key: value for key, value in given.items() if value not in (None, '')})}"

    def here(self, **changes: object) -> str:
        kept: dict[str, Any] = {name: value for name, value in self.query.items() if name not in ("in", "page")}
        kept |= changes
        return self.url(self.path, **kept)

    @cached_property
    def decided(self) -> dict[Key, Decision]:
        """The latest last."""
        return {each.key: each for each in self.subject.decisions()} if self.subject else {}

    def figures(self, problem: Problem, subject: Subject | None = None, **query: object) -> list[tuple[str, str]]:
        """For each, its address or else why it is not shown."""
        subject = subject or self.of(Subject)
        found = (subject.figure(problem, number) for number in range(len(problem.images)))
        return [
            ("", file)
            if isinstance(file, str)
            else (self.url("/figure", subject.name, id=problem.id, n=n, **query), "")
            for n, file in enumerate(found)
        ]

    def page(self, template: str, status: int = 200, notes: Sequence[str] = (), **values: Any) -> HTMLResponse:
        decided, typesetter = self.decided, self._typesetter
        parts = render(
            TEMPLATES / f"{template}.html.j2",
            TEMPLATES / "viewer.js",
            visit=self,
            subject=self.subject,
            url=self.url,
            state=self._state,
            decided=decided,
            notes=lambda: list(dict.fromkeys([*notes, *self.notes, *(self.subject.notes() if self.subject else ())])),
            question=lambda problem: unescaped(question_text(problem).replace(MARKER, "")).strip(),
            typeset=lambda text: typesetter.text(excerpt(str(text), _LONGEST_TEXT)),
            typeset_answer=lambda text: typesetter.answer(str(text)),
            **values,
        )
        return HTMLResponse("".join(parts), status)

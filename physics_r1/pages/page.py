"""Renders a template, with its figures. All text is escaped, and the page's policy lets no script run but our own."""

import base64
import hashlib
import io
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from data_gen.errors import InputError
from data_gen.pictures import open_picture, picture_suffix
from physics_r1.pages.charts import line_style

_TEMPLATES = Path(__file__).with_name("templates")
_SIDE = 720
_SMALL_BYTES = 24_000


def render(template: Path, script: Path = _TEMPLATES / "filter.js", **values: Any) -> Iterator[str]:
    """The page in pieces, as it may be large."""
    code = _text_of(script)
    page = (
        _environment(template.parent)
        .get_template(template.name)
        .stream(
            style=_text_of(_TEMPLATES / "style.css"),
            script=code,
            script_hash=Markup(base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()),
            **values,
        )
    )
    page.enable_buffering(500)
    return (piece.encode(errors="replace").decode() for piece in page)


@cache
def _text_of(file: Path) -> Markup:
    return Markup(file.read_text(encoding="utf-8"))


@cache
def _environment(folder: Path) -> jinja2.Environment:
    """A template finds another beside it, among the shared ones, or by its path in the package."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES, _TEMPLATES.parents[1]]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "points": lambda share: f"{100 * share:+.1f}".replace("-", "−"),
        "told": lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(Markup.escape(text)))),
        "number": lambda count: "–" if count is None else f"{count:,}",
    }
    environment.globals["line_style"] = line_style
    return environment


def excerpt(text: str, most: int) -> str:
    """Its start and, at greater length, its end, where the answer stands."""
    if len(text) <= most:
        return text
    head, tail = most // 4, most - most // 4
    return f"{text[:head]}\n\n[… {len(text) - most:,} characters left out …]\n\n{text[-tail:]}"


class Thumbnails:
    """Within a budget of bytes and of pixels to decode, so that a page stays quick to write and to open."""

    def __init__(self) -> None:
        self._size, self._pixels = 40_000_000, 600_000_000
        self._known: dict[str, str | None] = {}

    @property
    def exhausted(self) -> bool:
        return self._size <= 0 or self._pixels <= 0

    def address(self, path: str) -> str | None:
        """A `data:` address, or None for a figure that cannot be read or afforded."""
        if self.exhausted:
            return None
        if path not in self._known:
            try:
                self._known[path] = self._encoded(Path(path))
            except (OSError, InputError):
                self._known[path] = None
        self._size -= len(self._known[path] or "")
        return self._known[path]

    def _encoded(self, path: Path) -> str:
        kind = {".png": "png", ".jpg": "jpeg"}.get(picture_suffix(path) or "")
        if kind and path.stat().st_size <= _SMALL_BYTES:
            return f"data:image/{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
        picture, content = open_picture(path), io.BytesIO()
        self._pixels -= picture.width * picture.height
        picture.thumbnail((_SIDE, _SIDE))
        picture.save(content, "jpeg", quality=70)
        return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"

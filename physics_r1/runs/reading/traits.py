"""What can be told of one response by itself: how much of it repeats, and the form of its answer."""

import re

_PROBES, _PROBE, _WINDOW, _TIMES = 12, 24, 2000, 4
_STYLE = re.compile(r"\\(?:text\w*|math(?:rm|bf|it)|left|right|displaystyle|q?quad|[,;:! ])|[{}$~]")
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][-+]?\d+|\s*(?:\\times|\\cdot|×)\s*10\^[-+]?\d+)?")
_SYMBOL = re.compile(r"(?<![\\\w])(?!(?:or|and|not|to|is)\b)[^\W\d_]{1,3}\b(?:_\S+)?|\\(?:Omega|mu|circ)|[°%]")
_PRODUCT = re.compile(r"\^?x(?:\s*\^#)?(?:\s*(?:[/·*]|\\cdot)?\s*x(?:\s*\^#)?)*(?![a-z])")
_LONGEST_FORM = 40
_MANY_BOXES = 3


def repeated_share(text: str) -> float:
    """Of evenly spread passages, the share that comes again and again in what follows it."""
    window, starts = max(_WINDOW, len(text) // 3), range(0, len(text) - _PROBE, max(_PROBE, len(text) // _PROBES))
    again = (text.count(text[at : at + _PROBE], at, at + window) >= _TIMES for at in starts)
    return sum(again) / len(starts) if starts else 0.0


def shape(answer: str) -> str:
    """Numbers become #, and symbols and units x. So `3.5 m/s or 4 m/s` is `# or #`."""
    text = re.sub(r"(?<=\d)(?=[^\W\deE])", " ", _STYLE.sub(" ", answer[:400].replace("^{", "^")))
    text = _PRODUCT.sub("x", _SYMBOL.sub("x", _NUMBER.sub("#", text)))
    return " ".join(re.sub(r"#\s*x(?![a-z])", "#", text).split())[:_LONGEST_FORM]


def form_of(answer: str | None, response: str) -> str | None:
    """The answer's shape, with how the reply marks it where that is unusual."""
    if answer is None:
        return None
    boxes = response.count("\\boxed", response.rfind("</think>") + 1)
    return shape(answer) + (" (no box)" if not boxes else " (many boxes)" if boxes >= _MANY_BOXES else "")

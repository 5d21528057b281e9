"""Finds the responses that hold a phrase, by scanning the files as they are stored.

The phrase is spelled as JSON spells it, so no line is parsed. RE2 scans several gigabytes a second, on each of two
threads. That is quicker than unpacking a compressed copy of the text, and needs no copy.
"""

import json
import os
from array import array
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial

from physics_r1.runs.reading.index import Indexed, RolloutIndex, is_unchanged

LONGEST_PHRASE = 200
_RESPONSES_AT_ONCE = 128
_THREADS = 2


class Search:
    def __init__(self, index: RolloutIndex) -> None:
        self._index = index
        # A file that changes gets another number. Paging through the results scans nothing again.
        self._in_file = lru_cache(maxsize=2048)(self._scan)

    def keys(self, phrase: str, files: Iterable[int]) -> list[int]:
        """Of the rollouts in these files whose response holds the phrase, in either case."""
        with ThreadPoolExecutor(_THREADS) as threads:
            return [key for keys in threads.map(partial(self._in_file, phrase), files) for key in keys]

    def _scan(self, phrase: str, number: int) -> "array[int]":
        query = "SELECT key, text_start, text_size FROM rollouts WHERE file = $file ORDER BY key"
        rows, found = self._index.rows(query, file=number), array("q")
        indexed: Indexed | None = self._index.by_number().get(number)
        if indexed is None:
            return found
        patterns = _patterns(phrase, indexed.escaped)
        with suppress(OSError), indexed.source.path.open("rb") as file:
            for start in range(0, len(rows) * is_unchanged(indexed, file.fileno()), _RESPONSES_AT_ONCE):
                some = rows[start : start + _RESPONSES_AT_ONCE]
                first = some[0]["text_start"]
                ends = ((row["text_start"], row["text_start"] + row["text_size"]) for row in some)
                borders = array("q", (end - first for both in ends for end in both))
                # One read serves all, as each would wait for the interpreter.
                holding = _holding(patterns, phrase[0].isascii(), os.pread(file.fileno(), borders[-1], first), borders)
                found.extend(some[number]["key"] for number in sorted(holding))
        return found


def _holding(patterns: list[str], any_case: bool, content: bytes, borders: "array[int]") -> set[int]:
    """The numbers of the texts that match. Each text has two `borders`."""
    import pyarrow
    import pyarrow.compute

    found: set[int] = set()
    if len(content) < borders[-1]:  # The file has just been cut short.
        return found
    # As bytes: RE2 has a fast path for a phrase whose letters have two cases, and in Unicode k and s have three.
    every_other = b"\x55" * len(borders)  # What lies between two texts is null.
    buffers = list(map(pyarrow.py_buffer, (every_other, borders, content)))
    texts = pyarrow.Array.from_buffers(pyarrow.large_binary(), len(borders) - 1, buffers)
    for pattern in patterns:
        places = pyarrow.compute.find_substring_regex(texts, pattern, ignore_case=any_case).to_pylist()
        outside = rf"(?:^|[^\\])(?:\\\\)*{pattern}"
        for number, (start, place) in enumerate(zip(borders[::2], places[::2], strict=True)):
            # "not" is also found in "\nOtherwise", where its n belongs to a line break.
            if place >= 0 and (
                not _in_escape(content, start, start + place)
                or pyarrow.compute.match_substring_regex(texts[2 * number], outside, ignore_case=True).as_py()
            ):
                found.add(number)
    return found


def _in_escape(content: bytes, start: int, place: int) -> bool:
    before = content[max(start, place - 16) : place]
    return (len(before) - len(before.rstrip(b"\\"))) % 2 == 1


@lru_cache(maxsize=16)
def _patterns(phrase: str, escaped: bool) -> list[str]:
    """One for each spelling of its first letter, as RE2 is quick only when it knows how a match begins."""

    def spellings(character: str) -> list[str]:
        cases = [character] if character.isascii() else [character, character.lower(), character.upper()]
        texts = dict.fromkeys(json.dumps(each, ensure_ascii=way)[1:-1] for each in cases for way in (False, escaped))
        return ["".join(rf"\x{byte:02x}" for byte in text.encode(errors="replace")) for text in texts]

    rest = "".join(
        spellings(each)[0] if each.isascii() else f"(?-i:{'|'.join(spellings(each))})" for each in phrase[1:]
    )
    return [f"{first}(?i){rest}" if not phrase[0].isascii() else first + rest for first in spellings(phrase[0])]

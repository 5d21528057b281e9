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
from itertools import accumulate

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
        with suppress(OSError), indexed.source.path.open("rb") as file:
            for start in range(0, len(rows) * is_unchanged(indexed, file.fileno()), _RESPONSES_AT_ONCE):
                some = rows[start : start + _RESPONSES_AT_ONCE]
                texts = _read(file.fileno(), [(row["text_start"], row["text_size"]) for row in some])
                found.extend(row["key"] for row, has in zip(some, _holding(phrase, *texts), strict=True) if has)
        return found


def _read(descriptor: int, spans: list[tuple[int, int]]) -> tuple[bytes, "array[int]"]:
    """The texts one after another, and their borders. One read serves all, as each would wait for the interpreter."""
    first = spans[0][0]
    block = memoryview(os.pread(descriptor, sum(spans[-1]) - first, first))
    texts = [block[start - first : start - first + size] for start, size in spans]
    return b"".join(texts), array("q", accumulate(map(len, texts), initial=0))


def _holding(phrase: str, content: bytes, borders: "array[int]") -> list[bool]:
    import pyarrow
    import pyarrow.compute

    # As bytes: RE2 has a fast path for a phrase whose letters have two cases, and in Unicode k and s have three.
    buffers = [None, pyarrow.py_buffer(borders), pyarrow.py_buffer(content)]
    texts, pattern = pyarrow.Array.from_buffers(pyarrow.large_binary(), len(borders) - 1, buffers), _pattern(phrase)
    places = pyarrow.compute.find_substring_regex(texts, pattern, ignore_case=True).to_pylist()
    found = [place >= 0 for place in places]
    for number, place in enumerate(places):
        # "not" is also found in "\nOtherwise", where its n belongs to a line break.
        if place > 0 and _in_escape(content, borders[number], borders[number] + place):
            outside = rf"(?:^|[^\\])(?:\\\\)*{pattern}"
            text = texts.slice(number, 1)
            found[number] = pyarrow.compute.match_substring_regex(text, outside, ignore_case=True)[0].as_py()
    return found


def _in_escape(content: bytes, start: int, place: int) -> bool:
    before = content[max(start, place - 16) : place]
    return (len(before) - len(before.rstrip(b"\\"))) % 2 == 1


@lru_cache(maxsize=16)
def _pattern(phrase: str) -> str:
    def spelled(character: str, escaped: bool) -> str:
        content = json.dumps(character, ensure_ascii=escaped)[1:-1].encode(errors="replace")
        return "".join(rf"\x{byte:02x}" for byte in content)

    def either(character: str) -> str:
        cases = dict.fromkeys([character, character.lower(), character.upper()])
        return f"(?-i:{'|'.join(spelled(each, escaped) for each in cases for escaped in (False, True))})"

    return "".join(spelled(each, False) if each.isascii() else either(each) for each in phrase)

"""What a server tells the rank that feeds it: its load, and the new tokens of all responses, at 8 bytes a token."""

import struct
from collections.abc import AsyncIterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

_HEADER = struct.Struct("<IIIIf")
"""How many pieces and tokens follow, and then the `Gauges`."""
_PIECE = np.dtype([("ticket", "<i8"), ("tokens", "<i4"), ("ended", "?")])


class Gauges(NamedTuple):
    running: int
    most: int
    cache: float


class Piece(NamedTuple):
    ticket: int
    ids: list[int]
    log_probs: list[float]
    ended: bool


def write_frame(gauges: Gauges, pieces: Sequence[Piece]) -> bytes:
    table = np.array([(piece.ticket, len(piece.ids), piece.ended) for piece in pieces], _PIECE)
    ids = np.fromiter(chain.from_iterable(piece.ids for piece in pieces), "<i4")
    log_probs = np.fromiter(chain.from_iterable(piece.log_probs for piece in pieces), "<f4")
    if any(len(piece.ids) != len(piece.log_probs) for piece in pieces):
        raise ValueError("vLLM gave another number of log-probs than of tokens.")
    return b"".join([_HEADER.pack(len(table), len(ids), *gauges), table.tobytes(), ids.tobytes(), log_probs.tobytes()])


async def read_frames(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[Gauges, list[Piece]]]:
    """The network may cut the stream anywhere."""
    data = b""
    async for chunk in chunks:
        data += chunk
        while len(data) >= _HEADER.size:
            pieces, tokens, *gauges = _HEADER.unpack_from(data)
            start = _HEADER.size + pieces * _PIECE.itemsize
            if len(data) < start + 8 * tokens:
                break
            table = np.frombuffer(data, _PIECE, pieces, _HEADER.size).tolist()
            ids = np.frombuffer(data, "<i4", tokens, start).tolist()
            log_probs = np.frombuffer(data, "<f4", tokens, start + 4 * tokens).tolist()
            data = data[start + 8 * tokens :]
            rows = zip(table, accumulate(row[1] for row in table), strict=True)
            yield (
                Gauges(*gauges),
                [
                    Piece(ticket, ids[end - count : end], log_probs[end - count : end], ended)
                    for (ticket, count, ended), end in rows
                ],
            )

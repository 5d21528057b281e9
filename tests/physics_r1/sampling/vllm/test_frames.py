import asyncio

import pytest

from physics_r1.sampling.vllm.frames import Gauges, Piece, read_frames, write_frame

FRAMES = [
    (Gauges(2, 512, 0.25), [Piece(2**40, [151_000, 0], [-0.5, -0.0], False), Piece(3, [], [], True)]),
    (Gauges(0, 512, 0.0), []),
    (Gauges(1, 512, 1.0), [Piece(4, [7], [-1024.125], True), Piece(5, [8, 9], [-1.0, -2.0], False)]),
]


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_frames_are_read_wherever_the_stream_is_cut(size):
    data = b"".join(write_frame(*frame) for frame in FRAMES)

    async def chunks():
        for start in range(0, len(data), size):
            yield data[start : start + size]

    async def read():
        return [frame async for frame in read_frames(chunks())]

    assert asyncio.run(read()) == FRAMES


def test_a_token_takes_eight_bytes():
    short, long = (write_frame(FRAMES[0][0], [Piece(0, [1] * count, [-0.1] * count, False)]) for count in (1, 101))
    assert len(long) - len(short) == 800


def test_a_token_without_its_log_prob_is_not_sent():
    with pytest.raises(ValueError, match="another number of log-probs"):
        write_frame(FRAMES[0][0], [Piece(0, [1, 2], [-0.1], False)])

"""Work on several cores. Arrow and NumPy let go of the interpreter's lock on large arrays."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

from mjgd.tensors.rows import BATCH_ROWS

THREADS = 2

Block = TypeVar("Block")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Block], Result], blocks: Iterable[Block], *, ahead: int = THREADS
) -> Iterator[Result]:
    """Like `map`, on a few threads, with only a few blocks in memory at once.

    More blocks `ahead` keep a thread busy while the other works on a slow one.
    The limits that are in force here are in force on those threads too.
    """
    blocks = iter(blocks)
    if len(first := list(islice(blocks, 2))) < 2:  # not worth a thread
        yield from map(work, first)
        return
    pool, pending = ThreadPoolExecutor(THREADS), deque[Future[Result]]()
    try:
        for block in chain((first.pop(0) for _ in range(2)), blocks):
            pending.append(pool.submit(copy_context().run, work, block))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_slices(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """`work` on each batch of some rows. Its temporary arrays then stay in the cache."""
    batches = (slice(at, min(at + BATCH_ROWS, rows)) for at in range(0, rows, BATCH_ROWS))
    return list(in_parallel(work, batches, ahead=2 * THREADS))

"""Run one task over many blocks, and hand the results back in order.

Callers choose blocks from the data alone and fold the results in order, so the output is the
same on any number of threads and on a cluster.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from offchart._base.errors import check_count, check_extra
from offchart._base.memory import usable_cores
from offchart._base.notes import track

Shared = TypeVar("Shared")
Block = TypeVar("Block")
Result = TypeVar("Result")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_client: ContextVar[Any] = ContextVar("client", default=None)


class DaskClient(Protocol):
    """A `dask.distributed.Client`."""

    def scheduler_info(self) -> object: ...


@contextmanager
def workers(
    *, threads: int | None = None, cluster: str | DaskClient | None = None
) -> Iterator[None]:
    """Choose where the work inside a `with` block runs. The output does not depend on it.

    Args:
        threads: Threads on this machine. By default, one for each core, or as many as a
            container's CPU limit allows.
        cluster: A Dask `Client`, or the address of a Dask scheduler.

    Returns:
        The context for the `with` statement.

    Example:
        >>> with oc.workers(threads=1):
        ...     oc.recommend("train.csv", "popular")
        Lists(1,000 users, top 10)
    """
    with ExitStack() as stack:
        if threads is not None:
            check_count("threads", threads)
            stack.callback(_threads.reset, _threads.set(threads))
        if cluster is not None:
            check_extra("cluster", "distributed")
            from offchart._engine.cluster import connect

            stack.callback(_client.reset, _client.set(stack.enter_context(connect(cluster))))
        yield


def thread_count() -> int:
    """Return the number of threads to use on this machine."""
    return _threads.get() or usable_cores()


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> Any:
    """Find the BLAS libraries. That takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """Holds BLAS to one thread, since the engine's own threads already fill the cores.

    The limit belongs to the whole process, so it is lifted only when the last call ends.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._calls = 0
        self._limits = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            # Each call sets the limit, because a library may have been loaded since the first.
            self._limits.enter_context(_libraries(len(sys.modules)).limit(limits=1))
            self._calls += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._limits.close()


one_blas_thread = _BlasLimit()


def spans(size: int, step: int) -> list[slice]:
    """Cut `range(size)` into consecutive blocks of at most `step`."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def map_blocks(
    task: Callable[[Shared, Block], Result],
    shared: Shared,
    blocks: Sequence[Block],
    *,
    label: str | None = None,
    opens: Sequence[Path] = (),
) -> Iterator[Result]:
    """Yield `task(shared, block)` for each block, from the cluster if there is one.

    The task must be a module-level function that leaves `shared` as it is.

    Args:
        opens: The files and folders that the task needs. If a worker lacks one, it runs here.
    """
    if (client := _client.get()) is not None:
        from offchart._engine.cluster import map_cluster, workers_can_open

        if workers_can_open(client, opens):
            return track(map_cluster(client, task, shared, blocks), label, len(blocks))
    return map_threads(lambda block: task(shared, block), blocks, label=label)


def map_threads(
    task: Callable[[Block], Result], blocks: Sequence[Block], *, label: str | None = None
) -> Iterator[Result]:
    """Yield `task(block)` for each block, on this machine: for work not worth shipping."""
    return track(stream(task, blocks), label, len(blocks))


def stream(task: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """Yield `task(block)` on this machine's threads, taking blocks only as they are needed."""
    threads = thread_count()
    # A short queue bounds the memory of results that wait, and the delay after Ctrl-C.
    waiting: deque[Future[Result]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        try:
            for block in blocks:
                waiting.append(pool.submit(task, block))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

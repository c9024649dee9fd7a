"""The same block tasks on a Dask cluster.

A job's shared arrays go to each worker once, and tasks then carry only their block. Dask reruns
the tasks of a worker that dies. It cannot remake the shared arrays, so if every copy is lost we
send them again.

Dask's active memory manager keeps only as many copies of an array as there are tasks that wait for
it, so it would drop them whenever the workers are ahead of us. A task for each worker that can
never start holds them in place.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from weakref import WeakSet

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

from offchart._base.errors import InputError
from offchart._base.notes import logger
from offchart._base.version import __version__

_PATIENCE = 5
_TRIES = 3
_VERSION = "offchart._base.version:__version__"
_QUEUED_PER_THREAD = 4
_NEVER = {"a resource that no worker has": 1}

_told: WeakSet[Any] = WeakSet()


@dataclass(frozen=True)
class _SharedTask:
    """Dask would search a bare tuple or list for futures, and copy it on the way."""

    task: Callable[[Any, Any], Any]
    shared: Any


def _run(job: _SharedTask, block: Any) -> Any:
    return job.task(job.shared, block)


@contextmanager
def connect(cluster: Any) -> Iterator[Any]:
    """Yield a client. One that the caller made stays open afterwards."""
    if isinstance(cluster, Client):
        yield cluster
        return
    if not isinstance(cluster, str) or not cluster.strip():
        raise InputError(
            f"cluster must be a Dask Client or a scheduler's address, not {cluster!r}."
        )
    try:
        client = Client(cluster, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {cluster}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield client


def map_cluster(
    client: Any, task: Callable[[Any, Any], Any], shared: Any, blocks: Sequence[Any]
) -> Iterator[Any]:
    """Yield `task(shared, block)` for each block, in order."""
    done = 0
    for tries_left in reversed(range(_TRIES)):
        try:
            for result in _in_order(client, _SharedTask(task, shared), blocks[done:]):
                done += 1
                yield result
            return
        except (CancelledError, ClosedClientError, KilledWorker, OSError) as error:
            if not tries_left or client.status != "running":
                raise InputError(
                    f"The cluster lost the job ({type(error).__name__}). Check that the scheduler "
                    "runs, and that each worker has enough memory and this version of offchart."
                ) from error


def workers_can_open(client: Any, paths: Sequence[Path]) -> bool:
    """Return whether every worker has some files as they are here, and say so once if not."""
    if not paths:
        return True
    _check_workers(client)
    here = _sizes(paths)
    answers = client.run(_sizes, paths, on_error="ignore").values()
    lacking = [p for at, p in enumerate(paths) if any(a[at] != here[at] for a in answers)]
    lacking += [path for path in paths if path.is_fifo()]
    if lacking and client not in _told:
        _told.add(client)
        logger.info(
            f"The workers cannot open {lacking[0]}, so this machine does that work. To share it, "
            "put the export and TMPDIR on storage that has the same path on every machine."
        )
    return not lacking


def _sizes(paths: Sequence[Path]) -> list[int | None]:
    """Return the size of each file that can be read, and 0 for a folder that can be written."""

    def size(path: Path) -> int | None:
        if not os.access(path, os.R_OK):
            return None
        if path.is_dir():
            return 0 if os.access(path, os.W_OK) else None
        return path.stat().st_size

    return [*map(size, paths)]


def _check_versions(client: Any) -> None:
    """Dask compares only its own versions, and other code could give other results silently."""
    for worker, found in client.run(resolve_name, _VERSION, on_error="return").items():
        if isinstance(found, ImportError) or (isinstance(found, str) and found != __version__):
            has = f"offchart {found}" if isinstance(found, str) else "no offchart"
            raise InputError(
                f"The worker at {worker} has {has}. Install offchart {__version__} on every "
                "machine of the cluster, and start the workers again."
            )


def _check_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError as error:
        raise InputError("The cluster has no workers. Start some with `dask worker`.") from error
    _check_versions(client)


def _in_order(client: Any, job: _SharedTask, blocks: Sequence[Any]) -> Iterator[Any]:
    _check_workers(client)
    threads = client.nthreads()
    ahead = _QUEUED_PER_THREAD * sum(threads.values())
    (sent,) = client.scatter([job], broadcast=True, hash=False)
    holders = [client.submit(_run, sent, None, pure=False, resources=_NEVER) for _ in threads]
    # Dask cancels a task once its future is dropped, so an early exit leaves nothing running.
    waiting: deque[Any] = deque()
    for block in blocks:
        waiting.append(client.submit(_run, sent, block, pure=False))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
    holders.clear()

"""The memory and the cores that this process may use, within the limits of its container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from offchart._base.errors import InputError

SMALL = 64_000_000

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# For cgroups 2 and 1: the folder, the files of the limit and of the use, and the prefix of totals.
_VERSIONS = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def check_memory(size: float, job: str, advice: str) -> None:
    """Refuse a job that needs `size` more bytes than this machine has free."""
    if size < SMALL:
        return
    free = free_memory()
    if size > free:
        from rich.filesize import decimal

        raise InputError(
            f"{job} needs about {decimal(int(size))} of memory, and {decimal(free)} is free. "
            f"{advice}"
        )


def free_memory() -> int:
    """Return the bytes that this process can still take, within any limit of its container."""
    import psutil

    return max(0, min([int(psutil.virtual_memory().available), *_room_in_cgroups()]))


def usable_cores() -> int:
    """Return the cores that this process may keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for controller, group in _cgroups("cpu"):
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controller else ("cpu.max",)
        with suppress(OSError, ValueError):  # hidden from a container, or unlimited
            quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits)


def _cgroups(controller: str) -> Iterator[tuple[str, Path]]:
    """Yield the folder of this process's group and of each above it, whose limits all hold.

    Each comes with the controller's name under cgroups 1, and with "" under cgroups 2.
    """
    with suppress(OSError):  # only Linux has cgroups
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                name, own = controllers and controller, Path(path.lstrip("/"))
                yield from ((name, _CGROUPS / name / group) for group in (own, *own.parents))


def _room_in_cgroups() -> Iterator[int]:
    for controller, group in _cgroups("memory"):
        with suppress(OSError, ValueError):  # hidden from a container, or unlimited
            yield _room(group, *_VERSIONS[controller])


def _room(group: Path, limit_file: str, use_file: str, totals: str) -> int:
    limit, use = (int((group / name).read_text()) for name in (limit_file, use_file))
    # Cached files count as use, but the kernel drops them before it kills anything.
    cached = 0
    with suppress(OSError):
        counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        cached = sum(int(counts.get(f"{totals}{age}_file", 0)) for age in ("active", "inactive"))
    return limit - use + cached

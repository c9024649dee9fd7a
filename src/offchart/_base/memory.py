"""A memory check to make before any large allocation."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rich.filesize import decimal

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
        raise InputError(
            f"{job} needs about {decimal(int(size))} of memory, and {decimal(free)} is free. "
            f"{advice}"
        )


def free_memory() -> int:
    """Return the bytes that this process can still take, within any limit of its container."""
    import psutil

    return max(0, min([int(psutil.virtual_memory().available), *_room_in_cgroups()]))


def _room_in_cgroups() -> Iterator[int]:
    """Yield the room under each limit: that of the process's own group, and those above it."""
    with suppress(OSError):  # only Linux has cgroups
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in _VERSIONS:
                own = Path(path.lstrip("/"))
                for group in own, *own.parents:
                    with suppress(OSError, ValueError):  # hidden from a container, or unlimited
                        yield _room(_CGROUPS / controller / group, *_VERSIONS[controller])


def _room(group: Path, limit_file: str, use_file: str, totals: str) -> int:
    limit, use = (int((group / name).read_text()) for name in (limit_file, use_file))
    # Cached files count as use, but the kernel drops them before it kills anything.
    cached = 0
    with suppress(OSError):
        counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        cached = sum(int(counts.get(f"{totals}{age}_file", 0)) for age in ("active", "inactive"))
    return limit - use + cached

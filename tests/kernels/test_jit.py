"""The disk cache of compiled kernels."""

import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from offchart._kernels import jit


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def double(number):
    return 2 * number


def came_from_disk():
    compiled = jit.kernel(double)
    assert compiled(2) == 4
    return bool(compiled.stats.cache_hits)


def test_a_kernel_is_reused_until_an_upgrade(monkeypatch):
    assert not came_from_disk()
    assert came_from_disk()
    monkeypatch.setattr(jit, "__version__", "99.0")
    assert not came_from_disk()


def test_a_full_disk_only_costs_the_cache(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", refuse)
    assert not came_from_disk()
    assert not came_from_disk()


@pytest.mark.parametrize(("suffix", "kept"), [("nbc", 100), ("nbc", 0), ("nbi", 30), ("nbi", 0)])
def test_a_damaged_cache_mends_itself(tmp_path, suffix, kept):
    came_from_disk()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert not came_from_disk()
    assert came_from_disk()

"""The disk cache of compiled kernels."""

import errno
import importlib
import sys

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


@pytest.fixture
def run_package(tmp_path, monkeypatch):
    """Write a kernel, its step and a bystander, import them afresh, and run the kernel on 1."""
    folder = tmp_path / "shop"
    folder.mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(factor=2, bystander=0, own=0):
        jit_import = "from offchart._kernels.jit import kernel, step\n"
        files = {
            "constants": f"FACTOR = {factor}",
            "bystander": f"OTHER = {bystander}",
            "steps": f"{jit_import}from shop import constants\n"
            "@step\ndef scale(x): return constants.FACTOR * x",
            "main": f"{jit_import}from shop.steps import scale\n"
            f"@kernel\ndef total(x): return scale(x) + {own}",
        }
        for name, text in files.items():
            (folder / f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        try:
            importlib.import_module("shop.bystander")
            total = importlib.import_module("shop.main").total
            return total(1), bool(total.stats.cache_hits)
        finally:
            for name in "shop", *(f"shop.{name}" for name in files):
                sys.modules.pop(name, None)

    return run


def test_a_kernel_is_reused_until_something_that_it_imports_changes(run_package):
    assert run_package() == (2, False)
    assert run_package(bystander=1) == (2, True)
    assert run_package(factor=3) == (3, False)
    assert run_package(factor=3) == (3, True)


def test_a_failed_write_after_an_upgrade_leaves_no_old_code_to_run(run_package, monkeypatch):
    run_package()
    with monkeypatch.context() as full_disk:
        full_disk.setattr(IndexDataCacheFile, "_save_data", refuse)
        assert run_package(own=10) == (12, False)
    assert run_package(own=10) == (12, False)
    assert run_package(own=10) == (12, True)


def refuse(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_only_costs_the_cache(monkeypatch):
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

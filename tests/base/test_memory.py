"""The limits on memory and cores inside a container."""

import os

import pytest

import offchart as oc
from offchart._base import memory
from offchart._engine.blocks import thread_count

MB = 1_000_000


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)

    def lay_out(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return lay_out


@pytest.mark.parametrize(
    "files",
    [
        {"membership": "0::/", "memory.max": 100 * MB, "memory.current": 30 * MB},
        {
            "membership": "0::/pod/job",
            "pod/job/memory.max": "max",
            "pod/job/memory.current": 1,
            "pod/memory.max": 100 * MB,
            "pod/memory.current": 90 * MB,
            "pod/memory.stat": f"anon {30 * MB}\nactive_file {20 * MB}\ninactive_file {40 * MB}",
        },
        {
            "membership": "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1",
            "memory/memory.limit_in_bytes": 100 * MB,
            "memory/memory.usage_in_bytes": 50 * MB,
            "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {20 * MB}",
        },
    ],
    ids=["version 2", "a limit above, with cached files", "version 1"],
)
def test_a_job_past_the_limit_of_its_container_is_refused(cgroups, files):
    cgroups(files)
    memory.check_memory(69 * MB, "The job", "")
    with pytest.raises(oc.InputError, match=r"and 70\.0 MB is free"):
        memory.check_memory(71 * MB, "The job", "")


def test_with_no_cgroups_the_free_memory_of_the_machine_counts(cgroups):
    memory.check_memory(71 * MB, "The job", "")
    with pytest.raises(oc.InputError, match="is free"):
        memory.check_memory(1e18, "The job", "")


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"membership": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"membership": "0::/", "cpu.max": "max 100000"}, 64),
        ({"membership": "0::/a/b", "a/b/cpu.max": "max 1000", "a/cpu.max": "500 1000"}, 1),
        *(
            (
                {
                    "membership": "5:cpu,cpuacct:/docker/1",
                    "cpu/cpu.cfs_quota_us": quota,
                    "cpu/cpu.cfs_period_us": 1000,
                },
                threads,
            )
            for quota, threads in ((2000, 2), (-1, 64))
        ),
    ],
)
def test_threads_keep_to_the_cpu_limit_of_a_container(cgroups, monkeypatch, files, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    cgroups(files)
    assert thread_count() == threads

"""A real scheduler and two worker processes, with every address on 127.0.0.1."""

import os
import signal
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import offchart as oc
from offchart._data.stored_lists import StoredLists
from offchart._data.tables.columnar import Parquet
from offchart._engine import cluster as cluster_module
from offchart._engine.blocks import map_blocks
from offchart._ranking import pickers
from tests.exports import in_stretches, write_parts
from tests.logs import skewed_log


@contextmanager
def local_cluster(workers):
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            worker_dashboard_address=None,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client


@pytest.fixture(autouse=True)
def many_blocks(monkeypatch):
    monkeypatch.setattr(pickers, "_SLOTS_PER_BLOCK", 5000)


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "command",
    [
        "neighbors log.csv --of users -o out.csv",
        "recommend log.csv --model user-knn:inverted=true --fix prices:strength=0.5 -o out.csv",
        "recommend log.csv --model ease --fix bayes:alpha=0.5 -o out.csv",
        "audit log.csv --model item-knn --json",
    ],
)
def test_output_is_byte_for_byte_that_of_threads(cli, client, command):
    skewed_log(700, 600, 0.03).write("log.csv")

    def output(*flags):
        Path("out.csv").write_bytes(b"")
        printed = cli(*command.split(), *flags).stdout
        return printed, Path("out.csv").read_bytes()

    before = tasks_run(client)
    assert output("--cluster", client.scheduler.address) == output("--threads", 2)
    assert tasks_run(client) > before


@pytest.mark.parametrize("victims", [1, 2])
def test_workers_may_die_midway(cli, client, monkeypatch, victims):
    skewed_log(2000, 300, 0.03).write("log.csv")
    command = ["recommend", "log.csv", "--model", "item-knn", "--fix", "novelty:weight=0.5"]
    client.wait_for_workers(2)
    doomed = list(client.run(os.getpid).values())[:victims]

    def map_and_kill(task, shared, blocks, label, opens):
        assert len(blocks) > 30
        for result in map_blocks(task, shared, blocks):
            while doomed:
                os.kill(doomed.pop(), signal.SIGKILL)
            yield result

    cli(*command, "-o", "threads.csv")
    monkeypatch.setattr(pickers, "map_blocks", map_and_kill)
    monkeypatch.setattr(cluster_module, "_PATIENCE", 60)
    cli(*command, "-o", "cluster.csv", "--cluster", client.scheduler.address)
    assert not doomed
    assert Path("cluster.csv").read_bytes() == Path("threads.csv").read_bytes()


ON_AN_EXPORT = [
    "audit train.csv --recs recs --test test.csv --json",
    "tune train.csv --recs recs --test test.csv --family bayes --no-strict --json",
    "recommend train.csv --recs recs --fix prices:strength=0.5 -o out.csv",
]


def write_export(*, shuffled=False):
    train, test = oc.split(skewed_log(300, 200, 0.08))
    train.write("train.csv")
    test.write("test.csv")
    rows = oc.recommend(train, "item-knn", n=40).to_pandas()
    rows = rows.sample(frac=1, random_state=0) if shuffled else rows
    write_parts(pa.table(rows.reset_index(drop=True)), Path("recs"), group=700)


def output_of(cli, command, *flags):
    Path("out.csv").write_bytes(b"")
    return cli(*command.split(), *flags).stdout, Path("out.csv").read_bytes()


@pytest.mark.parametrize(
    ("command", "shuffled"), [*((each, False) for each in ON_AN_EXPORT), (ON_AN_EXPORT[2], True)]
)
def test_workers_read_a_large_export_themselves(cli, client, monkeypatch, command, shuffled):
    write_export(shuffled=shuffled)
    in_memory = output_of(cli, command)
    in_stretches(monkeypatch, 1000)
    assert output_of(cli, command) == in_memory
    if not shuffled:  # Rows that are not grouped by user are sorted on this machine first.
        monkeypatch.setattr(Parquet, "batches", None)
    monkeypatch.setattr(StoredLists, "__getitem__", None)
    client.wait_for_workers(2)
    assert output_of(cli, command, "--cluster", client.scheduler.address) == in_memory


def test_an_export_that_workers_cannot_open_is_read_here(cli, client, monkeypatch):
    write_export()
    expected = output_of(cli, ON_AN_EXPORT[2])
    in_stretches(monkeypatch, 1000)
    monkeypatch.setattr(cluster_module, "_sizes", lambda paths: [os.getpid()] * len(paths))
    before = tasks_run(client)
    said = cli(*ON_AN_EXPORT[2].split(), "--cluster", client.scheduler.address).stderr
    assert said.count("The workers cannot open") == 1
    assert (Path("out.csv").read_bytes(), tasks_run(client)) == (expected[1], before)


def test_the_memory_manager_leaves_each_worker_its_copy(client):
    client.wait_for_workers(2)
    with oc.workers(cluster=client):
        results = map_blocks(max, 0, range(100))
        next(results)
        while any(client.processing().values()):
            time.sleep(0.05)
        client.amm.run_once()
        time.sleep(0.5)
        (copies,) = (held for key, held in client.who_has().items() if "SharedTask" in key)
        results.close()
    assert len(copies) == 2


def test_a_client_of_the_callers_stays_open(client):
    log = skewed_log(50, 40, 0.2)
    with oc.workers(cluster=client):
        graph = oc.neighbors(log)
    assert client.status == "running"
    assert graph.to_pandas().equals(oc.neighbors(log).to_pandas())


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("__version__", "0.1", r"has offchart \d"),
        ("_VERSION", "not_installed:x", "has no offchart"),
    ],
)
def test_workers_need_this_version(client, monkeypatch, name, value, message):
    monkeypatch.setattr(cluster_module, name, value)
    with oc.workers(cluster=client), pytest.raises(oc.InputError, match=message):
        oc.neighbors(skewed_log(5, 5, 0.5))


def test_a_client_that_closes_midway_is_a_clear_error(client):
    with Client(client.scheduler.address, set_as_default=False) as own, oc.workers(cluster=own):
        results = map_blocks(max, 0, range(100))
        next(results)
        own.close()
        with pytest.raises(oc.InputError, match="lost the job"):
            list(results)


def test_an_unreachable_scheduler_is_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr(cluster_module, "_PATIENCE", 0.3)
    skewed_log(5, 5, 0.5).write("log.csv")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = cli("neighbors", "log.csv", "--cluster", address, status=2)
    assert f"No Dask scheduler answers at {address}" in result.stderr


def test_a_cluster_with_no_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster_module, "_PATIENCE", 0.3)
    with (
        local_cluster(0) as empty,
        oc.workers(cluster=empty),
        pytest.raises(oc.InputError, match="no workers"),
    ):
        oc.neighbors(skewed_log(5, 5, 0.5))

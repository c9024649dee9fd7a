"""The commands on a large export, against DuckDB picking each user's top 10 from the same file.

python -m benchmarks.exports [THOUSANDS OF USERS] [text|numbers]
python -m benchmarks.exports 1000 cluster    # the same bytes from small workers, one of them killed

The simulated export is a Parquet folder with each user's top 200 of 100,000 items, in the columns
user, item, rank and score. Each user has 20 items in the training log, and about 6 in the test.
"""

import contextlib
import io
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks.harness import DATA, Timing, isolated, print_heading, print_row, timed

ITEMS, DEPTH, HISTORY, USERS_IN_A_FILE = 100_000, 200, 20, 25_000
TOP_TEN = """
    SELECT sum(len(top))
    FROM (SELECT max_by(item, score, 10) AS top FROM read_parquet(?) GROUP BY "user")
"""
# Each command with its target: times DuckDB's CPU, and GB at 100,000 users.
COMMANDS = {
    "audit --no-experiments": ("audit --test test --no-experiments -o {out}/audit.html", 4),
    "audit": ("audit --test test -o {out}/experiments.html", None),
    "tune": ("tune --test test -o {out}/policy", 20),
    "recommend --policy": ("recommend --policy {out}/policy -o {out}/lists.parquet", None),
}
WORKER_BYTES = 900_000_000


def prepare(thousands: int, ids: str) -> Path:
    """Write the export and its logs once, and return their folder."""
    folder = DATA / f"export-{thousands}k-{ids}"
    if not (folder / "done").exists():
        for first in range(0, 1000 * thousands, USERS_IN_A_FILE):
            users = np.arange(first, min(first + USERS_IN_A_FILE, 1000 * thousands))
            for name, columns in simulate(users).items():
                (folder / name).mkdir(parents=True, exist_ok=True)
                for key in ("user", "item") if ids == "text" else ():
                    numbers = pa.array(columns[key]).cast(pa.string())
                    columns[key] = pc.binary_join_element_wise(f"{key}-", numbers, "")
                parquet.write_table(pa.table(columns), folder / name / f"{first:09}.parquet")
        (folder / "done").touch()
    return folder


def simulate(users: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """Give each user one item from each of 220 bands of popularity, the first being narrowest."""
    random, bands = np.random.default_rng(users[0]), DEPTH + HISTORY
    edges = np.arange(bands + 1) + np.geomspace(10, ITEMS - bands + 10, bands + 1).astype(int) - 10
    places = random.integers(edges[:-1], edges[1:], (len(users), bands))
    items = np.random.default_rng(0).permutation(ITEMS)[places]
    appeal = -0.3 * np.log(places + 10.0) + random.normal(0, 0.7, places.shape)
    known = np.argsort(random.random(places.shape), axis=1)[:, :HISTORY]
    history = np.take_along_axis(items, known, axis=1)
    np.put_along_axis(appeal, known, -np.inf, axis=1)
    best = np.argsort(-appeal, axis=1)[:, :DEPTH]
    items, scores = np.take_along_axis(items, best, 1), np.exp(np.take_along_axis(appeal, best, 1))
    hits = random.random(items.shape) < 0.15 * scores
    owners = np.broadcast_to(users[:, None], items.shape)
    ranks = np.broadcast_to(np.arange(1, DEPTH + 1), items.shape)
    export = {"user": owners, "item": items, "rank": ranks, "score": scores.astype(np.float32)}
    return {
        "export": {name: each.ravel() for name, each in export.items()},
        "train": {"user": np.repeat(users, HISTORY), "item": history.ravel()},
        "test": {"user": owners[hits], "item": items[hits]},
    }


def with_duckdb(folder: Path) -> Timing:
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        files = str(folder / "export/*.parquet")
        return timed(lambda: database.execute(TOP_TEN, [files]).fetchall()[0][0])


def with_offchart(folder: Path, command: str) -> Timing:
    """Time a whole command, from importing offchart to writing its files."""
    name, *flags = command.split()
    os.chdir(folder)

    def run() -> None:
        from offchart._cli.app import app

        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            status = app([name, "train", "--recs", "export", *flags], standalone_mode=False)
        assert not status, command

    return timed(run, runs=1)


def run_commands(folder: Path, out: Path, *flags: str):
    for name, (command, _) in COMMANDS.items():
        yield name, *isolated(with_offchart, folder, " ".join([command.format(out=out), *flags]))


def main(thousands: int = 100, ids: str = "text") -> None:
    folder = prepare(thousands, ids)
    with tempfile.TemporaryDirectory() as out:
        # This compiles the kernels. An export of up to 2 million rows would use other ones.
        list(run_commands(prepare(11, ids), Path(out)))
        peer, peer_peak = isolated(with_duckdb, folder)
        assert peer.result == 10_000 * thousands
        rows = f"{thousands * DEPTH // 1000} million rows, ids as {ids}"
        print_heading(rows, "CPU s", "Clock s", "Peak GB", "Times DuckDB's CPU", "Target")
        print_row("DuckDB", f"{peer.cpu:.1f}", f"{peer.wall:.1f}", f"{peer_peak / 1e9:.2f}", "", "")
        for name, ours, peak in run_commands(folder, Path(out)):
            figures = f"{ours.cpu:.1f}", f"{ours.wall:.1f}", f"{peak / 1e9:.2f}"
            print_row(name, *figures, f"{ours.cpu / peer.cpu:.1f}", COMMANDS[name][1] or "")


def on_a_cluster(thousands: int) -> None:
    """Run the commands on threads and on two small workers, and kill one in each command."""
    from distributed import Client, LocalCluster

    folder = prepare(thousands, "text")
    with (
        tempfile.TemporaryDirectory() as out,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            worker_dashboard_address=None,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        print_heading("Command", "Where", "Clock s", "Client's CPU s", "Client's peak GB", "Bytes")
        expected = {}
        for name, ours, peak in run_commands(folder, Path(out)):
            expected[name] = contents(Path(out))
            print_row(
                name, "threads", f"{ours.wall:.0f}", f"{ours.cpu:.0f}", f"{peak / 1e9:.2f}", ""
            )
        for path in Path(out).rglob("*.*"):
            path.unlink()
        runs = run_commands(folder, Path(out), "--cluster", client.scheduler.address)
        for _ in COMMANDS:
            killer = threading.Thread(target=kill_a_busy_worker, args=[client])
            killer.start()
            name, ours, peak = next(runs)
            killer.join()
            figures = f"{ours.wall:.0f}", f"{ours.cpu:.0f}", f"{peak / 1e9:.2f}"
            same = contents(Path(out)) == expected[name]
            print_row(name, "cluster", *figures, "the same" if same else "DIFFERENT")


def contents(folder: Path) -> dict[Path, int]:
    return {path: hash(path.read_bytes()) for path in folder.rglob("*.*")}


def kill_a_busy_worker(client) -> None:
    """Wait until a worker has done three more tasks, and kill it."""
    client.wait_for_workers(2)
    address, process = next(iter(client.run(os.getpid).items()))

    def done() -> int:
        return client.run(lambda dask_worker: dask_worker.state.executed_count)[address]

    before = done()
    while done() < before + 3:
        time.sleep(0.2)
    os.kill(process, signal.SIGKILL)


if __name__ == "__main__":
    size, mode = [*sys.argv[1:], None, None][:2]
    on_a_cluster(int(size)) if mode == "cluster" else main(int(size or 100), mode or "text")

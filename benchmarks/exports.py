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
# Each command, with its target in times DuckDB's CPU.
TESTED = "train --recs export --test test"
COMMANDS = {
    "audit --no-experiments": (f"audit {TESTED} --no-experiments -o {{out}}/audit.html", 7),
    "audit": (f"audit {TESTED} -o {{out}}/experiments.html", None),
    "tune": (f"tune {TESTED} -o {{out}}/policy", 35),
    "recommend --policy": (
        "recommend train --recs export --policy {out}/policy -o {out}/lists.parquet",
        None,
    ),
}
WEEK, FIRST_RUN = 7 * 86_400, 1_700_000_000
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
    os.chdir(folder)

    def run() -> None:
        from offchart._cli.app import app

        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            status = app(command.split(), standalone_mode=False)
        assert not status, command

    return timed(run, runs=1)


def run_commands(folder: Path, out: Path, *flags: str):
    for name, (command, _) in COMMANDS.items():
        yield name, *isolated(with_offchart, folder, " ".join([command.format(out=out), *flags]))


def scheduled(folder: Path, out: Path, periods: int = 3) -> tuple[Timing, int]:
    """Run weekly, with a share of the test set as each week's new rows. Measure the last run."""
    (out / "log").mkdir()
    for week in range(periods + 1):
        rows = f"'{folder}/test/*.parquet' WHERE hash(\"user\", item) % {periods} = {week - 1}"
        moment = f'{FIRST_RUN + week * WEEK} - hash(item, "user") % {WEEK if week else 20 * WEEK}'
        source = rows if week else f"'{folder}/train/*.parquet'"
        duckdb.sql(
            f"COPY (SELECT *, ({moment})::BIGINT AS timestamp FROM {source}) "
            f"TO '{out}/log/{week}.parquet'"
        )
        command = f"run {out}/log --recs export --state {out}/state -o {out}/run.parquet"
        measured = isolated(with_offchart, folder, command)
    return measured


def on_a_network(folder: Path, out: Path) -> tuple[Timing, int]:
    """Tune the export as a network, in which each user's list is the page of one item."""
    duckdb.sql(
        "COPY (SELECT replace(\"user\"::TEXT, 'user', 'item') AS source, item AS target, score "
        f"FROM '{folder}/export/*.parquet') TO '{out}/network.parquet'"
    )
    command = f"tune train --network {out}/network.parquet --test test -o {out}/pages"
    return isolated(with_offchart, folder, command)


def main(thousands: int = 100, ids: str = "text") -> None:
    folder = prepare(thousands, ids)
    with tempfile.TemporaryDirectory() as out:
        # This compiles the kernels. An export of up to 2 million rows would use other ones.
        list(run_commands(prepare(11, ids), Path(out)))
        with tempfile.TemporaryDirectory() as small:
            scheduled(prepare(11, ids), Path(small), periods=1)
            on_a_network(prepare(11, ids), Path(small))
        peer, peer_peak = isolated(with_duckdb, folder)
        assert peer.result == 10_000 * thousands
        rows = f"{thousands * DEPTH // 1000} million rows, ids as {ids}"
        print_heading(rows, "CPU s", "Clock s", "Peak GB", "Times DuckDB's CPU", "Target")
        print_row("DuckDB", f"{peer.cpu:.1f}", f"{peer.wall:.1f}", f"{peer_peak / 1e9:.2f}", "", "")

        def show(name: str, ours: Timing, peak: int, target: object) -> None:
            figures = f"{ours.cpu:.1f}", f"{ours.wall:.1f}", f"{peak / 1e9:.2f}"
            print_row(name, *figures, f"{ours.cpu / peer.cpu:.1f}", target or "")

        for name, ours, peak in run_commands(folder, Path(out)):
            show(name, ours, peak, COMMANDS[name][1])
        show("run, after three periods", *scheduled(folder, Path(out)), "45, in 2 GB")
        if 1000 * thousands == ITEMS:
            show("tune --network", *on_a_network(folder, Path(out)), "as tune, in 2 GB")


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

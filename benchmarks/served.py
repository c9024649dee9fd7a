"""`monitor` on a large served log: its peak memory, and its time against DuckDB's counting.

python -m benchmarks.served [MILLIONS OF ROWS] [events]

The simulated log has 30 days, two arms, 200,000 items, and a user for every 20 rows, with text ids.
At the default of 100 million rows it takes 4.5 GB of disk, and is deleted afterwards. With
`events`, each row has an event id and each click a row of its own, which `monitor` must join.
"""

import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

import offchart as oc
from benchmarks.harness import DATA, isolated, print_heading, print_row, timed
from offchart._engine.blocks import thread_count

ITEMS, DAYS, BATCH = 200_000, 30, 1_000_000
# Only the counts that the figures start from: no sample, no interval and no report.
COUNTING = """
    SELECT sum(slots) FROM (
        SELECT count(*) AS slots, sum(click), grouping(item) AS by_user FROM read_csv(?)
        GROUP BY GROUPING SETS ((arm, time // 86400, item), (arm, "user"))
    ) WHERE by_user = 0
"""


def write_log(path: Path, millions: int, *, events: bool = False) -> None:
    generator = np.random.default_rng(0)

    def ids(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    with path.open("wb") as file:
        for batch in range(millions):
            users = (millions * BATCH / 20 * generator.random(BATCH) ** 2).astype(int)
            moments = (batch + np.arange(BATCH) / BATCH) / millions * DAYS * 86_400
            columns = {
                "time": 1_704_067_200 + moments.astype(int),
                "user": ids("user-", users),
                "item": ids("SKU", (ITEMS * generator.random(BATCH) ** 4).astype(int)),
                "click": (generator.random(BATCH) < 0.03).astype(int),
                "arm": pa.array(["control", "fixed"]).take(users % 2),
            }
            if events:
                clicked = np.flatnonzero(columns.pop("click"))
                rows = np.r_[:BATCH, clicked]
                columns = {name: each.take(rows) for name, each in columns.items()}
                columns["event"] = pa.array(["impression", "click"]).take(
                    1 * (np.arange(len(rows)) >= BATCH)
                )
                columns["event_id"] = 2 * BATCH * batch + np.arange(len(rows))
            layout = csv.WriteOptions(include_header=not batch, quoting_style="none")
            csv.write_csv(pa.table(columns), file, layout)


def with_offchart(path: str):
    return timed(lambda: sum(arm.slots for arm in oc.monitor(path).arms), runs=1)


def with_duckdb(path: str):
    with duckdb.connect(config={"threads": thread_count()}) as database:
        database.execute("SET enable_progress_bar = false")
        return timed(lambda: database.execute(COUNTING, [path]).fetchall()[0][0], runs=1)


def main(millions: int = 100, *, events: bool = False) -> None:
    DATA.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        path = Path(folder) / "served.csv"
        write_log(path, millions, events=events)
        oc.monitor(pa.table({"user": [*"abcd"], "item": [*"xyxy"], "arm": [*"aabb"]}))  # compiles
        ours, our_peak = isolated(with_offchart, str(path))
        if events:
            assert ours.result == millions * BATCH
            print(f"{ours.result:,} slots as events: {ours.wall:.1f} s, {our_peak / 1e9:.2f} GB")
            return
        peer, peer_peak = isolated(with_duckdb, str(path))
    assert ours.result == peer.result == millions * BATCH
    print_heading("Rows", "offchart, clock s / GB", "DuckDB, clock s / GB", "Times DuckDB's clock")
    both = (f"{t.wall:.1f} / {peak / 1e9:.2f}" for t, peak in ((ours, our_peak), (peer, peer_peak)))
    print_row(f"{millions * BATCH:,}", *both, f"{ours.wall / peer.wall:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), events="events" in sys.argv)

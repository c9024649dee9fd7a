"""Reading a 10M-row CSV into Interactions, against DuckDB loading it into a table.

To compare with another release, run this again with that release's `src` first on PYTHONPATH.
"""

import duckdb
import numpy as np

import offchart as oc
from benchmarks.harness import DATA, print_heading, print_row, timed
from benchmarks.logs import load_matrix
from offchart._data.sparse import entry_rows
from offchart._data.tables.output import Coded
from offchart._data.tables.writing import write_table
from offchart._engine.blocks import thread_count

SPELLINGS = {"numbers": ("{}", "{}"), "text": ("user-{:08x}", "SO{:016X}")}


def write_log(ids: str) -> str:
    """Write the nf log in random order, with a value column."""
    path = DATA / f"nf-{ids}.csv"
    if not path.exists():
        matrix, generator = load_matrix("nf"), np.random.default_rng(0)
        order = generator.permutation(matrix.nnz)
        users, items = (
            np.array([spelling.format(at) for at in range(size)], object)
            for spelling, size in zip(SPELLINGS[ids], matrix.shape, strict=True)
        )
        columns = {
            "user": Coded(users, entry_rows(matrix.indptr)[order]),
            "item": Coded(items, matrix.indices[order]),
            "rating": generator.integers(1, 6, matrix.nnz),
        }
        write_table(path, columns)
    return str(path)


def load_with_duckdb(path: str) -> int:
    with duckdb.connect(config={"threads": thread_count()}) as database:
        database.execute("SET enable_progress_bar = false")
        return database.execute("CREATE TABLE log AS FROM read_csv(?)", [path]).fetchall()[0][0]


def main() -> None:
    print_heading("Ids", "offchart, CPU / clock s", "DuckDB, CPU / clock s", "Times DuckDB's")
    for ids in SPELLINGS:
        path = write_log(ids)
        ours = timed(lambda path=path: oc.read_interactions(path).matrix.nnz)
        peer = timed(lambda path=path: load_with_duckdb(path))
        assert ours.result == peer.result
        times = (f"{each.cpu:.2f} / {each.wall:.2f}" for each in (ours, peer))
        print_row(ids, *times, f"{ours.cpu / peer.cpu:.2f} / {ours.wall / peer.wall:.2f}")


if __name__ == "__main__":
    main()

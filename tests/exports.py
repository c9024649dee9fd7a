"""Small exports, and the means to treat them as large ones."""

import random

from pyarrow import parquet

from offchart._data.inputs import export
from offchart._data.tables import stretches


def in_stretches(monkeypatch, rows):
    monkeypatch.setattr(export, "_LARGE_BYTES", 0)
    monkeypatch.setattr(stretches, "ROWS", rows)


def write_parts(table, folder, files=3, group=25):
    """Write a Parquet folder whose files and row groups end in the middle of lists."""
    folder.mkdir()
    size = -(-len(table) // files)
    for at in range(files):
        parquet.write_table(table.slice(at * size, size), folder / f"{at}.parquet", group)


def untidy_rows(algorithms, users=60):
    """Return lists with ties, repeats, padding, missing scores and rows of no user."""
    chance, rows = random.Random(1), []
    for user in chance.sample(range(1000), users):
        for algorithm in algorithms:
            for rank in range(1, chance.randint(2, 12)):
                rows.append(
                    {
                        "user": chance.choices([f"u{user}", f" u{user}", None], [60, 1, 1])[0],
                        "item": chance.choices([chance.randrange(40), -1, None], [20, 1, 1])[0],
                        "rank": rank,
                        "score": chance.choices([chance.randint(0, 30) / 7, None], [20, 1])[0],
                        "algorithm": algorithm,
                    }
                )
    return rows

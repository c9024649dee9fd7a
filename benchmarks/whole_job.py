"""Whole commands on a Parquet log, at a tenth of the papers' size and at full size.

    python -m benchmarks.whole_job nf msd nf-full msd-full

Each reads and splits the log, fits its models, measures, and writes its report.
"""

import argparse
import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from benchmarks.harness import DATA, isolated, print_heading, print_row, run_offchart
from benchmarks.logs import load_matrix
from offchart._data.sparse import entry_rows

JOBS = {"audit": ["audit"], "tune": ["tune", "--model", "item-knn:k=100"]}


def write_log(name: str) -> Path:
    path = DATA / f"{name}.parquet"
    if not path.exists():
        matrix = load_matrix(name)
        parquet.write_table(
            pa.table({"user": entry_rows(matrix.indptr), "item": matrix.indices}), path
        )
    return path


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=["nf", "msd"])
    parser.add_argument("--job", nargs="+", default=list(JOBS), choices=list(JOBS))
    options = parser.parse_args(arguments)
    print_heading("Command", "Log", "CPU s", "Clock s", "Peak GB")
    for name in options.logs:
        log, _ = isolated(write_log, name)
        for job in options.job:
            command = [*JOBS[job], log, "-o", f"{name}-{job}{'.html' * (job == 'audit')}"]
            cpu, wall, peak = run_offchart(command, DATA)
            figures = f"{cpu:.0f}", f"{wall:.0f}", f"{peak / 1e9:.2f}"
            print_row(f"`{' '.join(JOBS[job])}`", name, *figures)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Every table of speed in docs/evidence.md, one benchmark after another.

python -m benchmarks          # a tenth of the papers' size
python -m benchmarks --full   # and their full size, and an export of 200 million rows
"""

import argparse
import os
import platform
from importlib.metadata import version

from benchmarks import (
    audio,
    exports,
    first_run,
    launch,
    paths,
    peers,
    prices,
    quotas,
    reading,
    release,
    served,
    whole_job,
)

PEERS = "similaripy", "sparse_dot_topn", "scipy", "duckdb", "igraph", "librosa"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="Add the papers' full sizes.")
    full = ["nf-full", "msd-full"] if parser.parse_args().full else []
    versions = ", ".join(f"{name} {version(name)}" for name in ("offchart", "numba", *PEERS))
    print(f"{os.cpu_count()} {platform.machine()} cores; {versions}")
    peers.main(*peers.TENTH, *full)
    whole_job.main("nf", "msd", *full)
    exports.main(100, "text")
    exports.main(100, "numbers")
    if full:
        exports.main(1000)
        exports.on_a_cluster(1000)
    launch.speed(1000 if full else 100)
    for benchmark in release, first_run, reading, paths, prices, quotas, served, audio:
        benchmark.main()


if __name__ == "__main__":
    main()

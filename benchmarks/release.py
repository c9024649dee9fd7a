"""Whole commands against the last release, on the same files and in turns.

python -m benchmarks.release [RUNS]

The release is taken from git. The small files are its demo's, and the large log is simulated.
"""

import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import DATA, print_heading, print_row, run_offchart
from benchmarks.whole_job import write_log

RELEASE, ROOT = "c1cdb56", Path(__file__).parents[1]
SCORED = "train.csv --recs top200.csv"
# Each job with its commands, and how many times as fast it should be.
JOBS = {
    "audit, tune, recommend and monitor on the demo": (
        1.5,
        f"audit {SCORED} --test test.csv --items items.csv -o {{out}}/audit.html",
        f"tune {SCORED} --test test.csv --max-loss 2% --family chance -o {{out}}/policy",
        f"recommend {SCORED} --policy {{out}}/policy -o {{out}}/top10.csv",
        "monitor served.csv --log train.csv --every day -o {out}/monitor.html",
    ),
    "neighbours": (1, "neighbors {log} -k 100 -o {out}/edges.parquet"),
    "lists": (1, "recommend {log} --model item-knn -o {out}/lists.parquet"),
    "paths": (1, "network {out}/edges.parquet -o {out}/network.html"),
    "reading": (1, "tail {log}"),
}


def released_source() -> Path:
    """Unpack the release once, so that its compiled kernels are kept."""
    folder = DATA / RELEASE
    if not folder.exists():
        packed = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        with tarfile.open(fileobj=BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
    return folder / "src"


def main(runs: int = 3) -> None:
    sources, log = {"then": released_source(), "now": ROOT / "src"}, write_log("nf")
    print_heading("Job", "Release 1.1, CPU s", "Now", "Times as fast", "Target")
    with TemporaryDirectory() as scratch:
        run_offchart(["demo"], Path(scratch), PYTHONPATH=str(sources["then"]))
        demo = Path(scratch, "offchart-demo")

        def seconds(command: str, out: str) -> float:
            (demo / out).mkdir(exist_ok=True)
            words = [word.format(out=out, log=log) for word in command.split()]
            return run_offchart(words, demo, PYTHONPATH=str(sources[out])).cpu

        for job, (target, *commands) in JOBS.items():
            rounds = [
                [sum(seconds(each, out) for each in commands) for out in sources]
                for _ in range(1 + runs)  # The first compiles the kernels.
            ]
            then, now = map(median, zip(*rounds[1:], strict=True))
            print_row(job, f"{then:.1f}", f"{now:.1f}", f"{then / now:.2f}", target)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

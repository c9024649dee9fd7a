"""Neighbours, lists and sweeps against similaripy, sparse_dot_topn and SciPy.

    python -m benchmarks.peers                    # nf, msd and, if it is at hand, gowalla
    python -m benchmarks.peers nf-full msd-full   # neighbours at the papers' size

Each contender runs in its own process, on the same matrix and threads, and must agree with ours.
We always answer for every row. A slow peer answers for a sample, and its figures are marked ~: the
time is extrapolated, and the memory is that of the sample. `--whole` runs it on every row too.
"""

import argparse
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks import contenders as c
from benchmarks.harness import isolated, print_heading, print_row, timed
from benchmarks.logs import REAL_DATA, load_matrix, log_of, prepare
from offchart._models.similarity import cosine_neighbors

TENTH = ["nf", "msd", *["gowalla"] * bool(REAL_DATA)]
CHECKED_ROWS = 300
# A sample must take far longer than a peer needs to read the matrix.
SAMPLED_OPERATIONS_PER_ENTRY = 100

Contender = Callable[..., c.Reader]
NEIGHBORS = {"similaripy": c.similaripy_neighbors, "sparse_dot_topn": c.topn_neighbors}
LISTS = {"similaripy": c.similaripy_lists, "sparse_dot_topn": c.topn_lists}


class Task(NamedTuple):
    """One row of the table.

    Attributes:
        targets: The ratio that we aim for, by log.
        slowness: About how many operations of a plain product each one costs the peers.
    """

    name: str
    of: str
    ours: Contender
    peers: dict[str, Contender]
    targets: dict[str, float]
    values: bool = False
    slowness: float = 1


TASKS = [
    Task("item neighbours", "items", c.our_neighbors, NEIGHBORS, {"nf": 15, "msd": 5}),
    Task("user neighbours", "users", c.our_neighbors, NEIGHBORS, {"nf": 25}),
    Task(
        "weighted item neighbours", "items", c.our_neighbors, NEIGHBORS, {"nf": 3, "msd": 3}, True
    ),
    Task("top 10, item kNN", "items", c.our_lists, LISTS, {"nf": 4, "msd": 4}),
    Task("top 10, user kNN", "users", c.our_lists, LISTS, {}, slowness=3),
    Task("11 alphas, item kNN", "items", c.our_sweep, {"SciPy": c.scipy_sweep}, {}, slowness=15),
]


class Run(NamedTuple):
    """CPU seconds, whether they are extrapolated, and the answers for the checked rows."""

    seconds: float
    sampled: bool
    answers: list[Any]


def _evenly(operations: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Pick rows at even steps from the lightest to the heaviest, so that they stand for all."""
    places = (np.arange(count) + 0.5) * len(operations) / count
    return np.unique(np.argsort(operations, kind="stable")[places.astype(np.intp)])


def _run(task: Task, name: str, log_name: str, whole: bool) -> Run:
    """Time the peer of that name, or us."""
    matrix = load_matrix(log_name)
    graph = None
    if task.ours is c.our_neighbors:
        left, right = (matrix, matrix.T) if task.of == "users" else (matrix.T, matrix)
        operations = left @ right.sum(axis=1)
    else:
        log = log_of(matrix)
        graph = cosine_neighbors(log, of=task.of, k=c.K)
        left, right = c.factors(log, graph, task.of)
        operations = left.sign() @ np.diff(right.indptr)
    del left, right
    if task.values:
        matrix.data[:] = np.random.default_rng(0).integers(1, 6, matrix.nnz)
    contender = task.peers.get(name, task.ours)

    def work(rows: c.Sample) -> c.Reader:
        if graph is None:
            return contender(log_of(matrix), task.of, task.values, rows)
        return contender(log, graph, task.of, rows)

    import_module(name.lower())
    checked, total = _evenly(operations, CHECKED_ROWS), operations.sum(dtype=float)
    share = SAMPLED_OPERATIONS_PER_ENTRY * matrix.nnz / task.slowness / total
    if contender is task.ours or whole or share > 0.5:
        if contender is task.ours and not log_name.endswith("full"):
            work(None)  # The first run may compile.
        timing = timed(lambda: work(None))
        return Run(timing.cpu, False, [np.array(timing.result(row)) for row in checked])

    # A line through two samples tells the cost of the rows from that of getting ready.
    sample = _evenly(operations, max(int(share * len(operations)), 4 * CHECKED_ROWS))
    few, many = timed(lambda: work(checked), runs=1), timed(lambda: work(sample), runs=1)
    done_few, done_many = (operations[rows].sum(dtype=float) for rows in (checked, sample))
    seconds = many.cpu + (many.cpu - few.cpu) * (total - done_many) / (done_many - done_few)
    return Run(seconds, True, [np.array(few.result(row)) for row in checked])


def compare(task: Task, log_name: str, whole: bool) -> None:
    """Run us and each peer in turn, check the answers, and print the row."""
    ours, our_peak = isolated(_run, task, "offchart", log_name, whole)
    peers = []
    for name in task.peers:
        run, peak = isolated(_run, task, name, log_name, whole)
        for answer, expected in zip(run.answers, ours.answers, strict=True):
            # The peers add in float32, whose error grows with the length of a sum.
            np.testing.assert_allclose(answer, expected, rtol=2e-3, err_msg=name)
        peers.append((run.seconds, name, peak))
    peers.sort()
    about, ratio = "~" * run.sampled, peers[0][0] / ours.seconds
    target = task.targets.get(log_name)
    print_row(
        task.name,
        log_name,
        f"{ours.seconds:.2f}",
        ", ".join(f"{name} {about}{seconds:.1f}" for seconds, name, _ in peers),
        f"{about}{ratio:.1f}",
        "" if target is None else f"{target}, {'met' if ratio >= target else 'missed'}",
        f"{our_peak / 1e9:.2f} / {about}{peers[0][2] / 1e9:.2f}",
    )


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=TENTH)
    parser.add_argument("--task", default="", help="Run only the tasks whose name starts so.")
    parser.add_argument("--whole", action="store_true", help="Extrapolate nothing.")
    options = parser.parse_args(arguments)
    print_heading(
        "Task", "Log", "CPU s", "Peers, CPU s", "Ratio", "Target", "Peak GB, ours / fastest peer"
    )
    for log_name in options.logs:
        isolated(prepare, log_name)
        for task in TASKS[:2] if log_name.endswith("full") else TASKS:
            if task.name.startswith(options.task):
                compare(task, log_name, options.whole)


if __name__ == "__main__":
    main(*sys.argv[1:])

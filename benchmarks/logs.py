"""The benchmarks' logs: simulated at the papers' shapes, and the real Gowalla."""

import os
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, load_npz, save_npz

import offchart as oc
from benchmarks.harness import DATA
from offchart._data.ids import Ids
from offchart._data.simulate import simulate

REAL_DATA = os.environ.get("OFFCHART_TEST_DATA")


def prepare(name: str) -> Path:
    """Make a log once, and return the file that holds its matrix."""
    path = DATA / f"{name}.npz"
    if not path.exists():
        real = name == "gowalla"
        log = oc.read_interactions(f"{REAL_DATA}/gowalla/train.csv.gz") if real else simulate(name)
        log.matrix.data[:] = 1
        DATA.mkdir(exist_ok=True)
        save_npz(path, log.matrix, compressed=False)
    return path


def load_matrix(name: str) -> csr_array:
    """Return a log as a users x items matrix of ones."""
    return csr_array(load_npz(prepare(name)))


def log_of(matrix: csr_array) -> oc.Interactions:
    """Return a matrix as a log that has nothing cached yet."""
    return oc.Interactions(*(Ids(np.arange(size).tolist()) for size in matrix.shape), matrix)

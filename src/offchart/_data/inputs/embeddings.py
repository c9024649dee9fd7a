"""The user's own vectors: a table, a NumPy file or an array."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._base.reading import Source
from offchart._base.words import counted, sample
from offchart._data.ids import Ids, match
from offchart._data.inputs.tracks import Tracks
from offchart._data.inputs.vectors import VectorRows, read_vector_table


@dataclass(frozen=True)
class Embeddings:
    """A vector for each item, in the standard order of the ids, and its artist if that is known.

    Attributes:
        vectors: Shape (items, dimensions). The array is the holder's to change.
    """

    ids: Ids
    vectors: NDArray[np.float32]
    artists: list[str | None]
    notes: tuple[str, ...]
    source: Source


def read_embeddings(source: Any, tracks: Tracks | None = None) -> Embeddings:
    """Read vectors. `tracks` chooses among them and gives their artists, and any ids they lack."""
    rows = _read_rows(source)
    name = rows.source.name
    if rows.vectors.ndim != 2 or rows.vectors.shape[1] < 2 or rows.vectors.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold a row of at least 2 numbers for each item, not an array of "
            f"{rows.vectors.dtype} with shape {rows.vectors.shape}."
        )
    labels = _row_labels(rows, tracks) if rows.labels is None else rows.labels
    if len(labels) != len(rows.vectors):
        raise InputError(
            f"{name} has {counted(len(rows.vectors), 'vector')} for {counted(len(labels), 'id')}. "
            "Give one for each, in the same order."
        )
    ids, positions = Ids.encode(labels)
    if len(ids) < len(labels):
        repeated = sample(ids[np.bincount(positions) > 1])
        raise InputError(f"{name} has more than one vector for {repeated}. Keep one for each id.")
    order = np.argsort(positions)
    with np.errstate(over="ignore"):
        vectors = rows.vectors[order].astype(np.float32, copy=False)
    artists = [rows.artists[at] for at in order] if rows.artists else [None] * len(ids)
    found = Embeddings(ids, vectors, artists, rows.notes, rows.source)
    return _usable(found if tracks is None else _of_tracks(found, tracks))


def _read_rows(source: Any) -> VectorRows:
    unnamed = Source("the embeddings")
    if isinstance(source, np.ndarray):
        return VectorRows(None, source, unnamed)
    if isinstance(source, tuple) and len(source) == 2:
        return VectorRows([str(label) for label in source[0]], np.asarray(source[1]), unnamed)
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".npy", ".npz"):
        return _read_numpy(Path(source))
    return read_vector_table(source)


def _read_numpy(path: Path) -> VectorRows:
    try:
        stored = np.load(path, allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return VectorRows(None, stored, Source(str(path)))
        with stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        why = getattr(error, "strerror", None) or "it is not plain arrays of numbers and text"
        raise InputError(
            f"Cannot read {path}: {why}. Save it with "
            "numpy.savez(file, ids=numpy.array(ids, dtype=str), vectors=vectors)."
        ) from error
    lists, matrices = ([each for each in arrays.values() if np.ndim(each) == n] for n in (1, 2))
    lists = [arrays["ids"].ravel()] if "ids" in arrays else lists
    if len(matrices) != 1 or len(lists) > 1:
        raise InputError(f"{path} holds {sample(arrays, 9)}. It needs ids and one matrix.")
    labels = [_text(label) for label in lists[0].tolist()] if lists else None
    return VectorRows(labels, matrices[0], Source(str(path)))


def _text(label: object) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _row_labels(rows: VectorRows, tracks: Tracks | None) -> list[str]:
    """Name rows that have no ids: after the rows of the table of tracks, or by number from 0."""
    if tracks is None:
        return list(map(str, range(len(rows.vectors))))
    if tracks.listed is None:
        raise InputError(
            f"{rows.source.name} has no ids, and a folder has no order of rows. Give a table of "
            "tracks with a row for each vector."
        )
    return list(tracks.ids[tracks.listed])


def _of_tracks(found: Embeddings, tracks: Tracks) -> Embeddings:
    names = found.source.name, tracks.source.name
    rows, notes = match(found.ids, tracks.ids, noun="track", names=names)
    kept = np.flatnonzero(rows >= 0)
    if missing := tracks.ids[rows < 0]:
        text = f"Skipped {counted(len(missing), 'track')} with no vector: {sample(missing)}."
        notes.append(warning(text))
    if unlisted := len(found.ids) - len(kept):
        notes.append(f"Skipped {counted(unlisted, 'vector')} with no track in {names[1]}.")
    artists = [tracks.artists[at] or found.artists[rows[at]] for at in kept]
    all_notes = *tracks.notes, *found.notes, *notes
    return Embeddings(tracks.ids[kept], found.vectors[rows[kept]], artists, all_notes, found.source)


def _usable(found: Embeddings) -> Embeddings:
    """Drop the vectors that point nowhere."""
    usable = np.asarray(np.isfinite(found.vectors).all(axis=1) & found.vectors.any(axis=1))
    if usable.sum() < 2:
        raise InputError(
            f"{found.source.name} has {counted(int(usable.sum()), 'usable vector')}, and "
            "similarity needs at least 2 that are not zero and have no missing value."
        )
    if usable.all():
        return found
    note = warning(
        f"Skipped {counted(int((~usable).sum()), 'vector')} of zeros or with a missing or "
        f"infinite value: {sample(found.ids[~usable])}."
    )
    artists = [found.artists[at] for at in np.flatnonzero(usable)]
    kept = replace(found, ids=found.ids[usable], vectors=found.vectors[usable], artists=artists)
    return replace(kept, notes=(*found.notes, note))

"""A policy's folder, which is replaced as a whole or not at all.

Three files cannot be renamed in one step, and the folder may hold other files, which must stay. So
a writer locks the folder against readers, and keeps a copy of the old policy until it is done. If
it fails, it puts that copy back. If it is killed, readers find the copy and use it.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from offchart._base.errors import InputError
from offchart._base.files import atomic, write_errors
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.columns import read_table
from offchart._data.tables.columns import Coded
from offchart._data.tables.table import Table
from offchart._data.tables.writing import check_folder, write_table
from offchart._serve.manifest import POLICY_VERSION, Contents, Manifest
from offchart._serve.rules.base import Values
from offchart._serve.versioned import read_record

# In the order in which they are replaced. Once the table matches the manifest, all three are new.
POLICY_FILES = MANIFEST, QUERY, TABLE = "policy.json", "policy.sql", "policy.csv"
_PREVIOUS = ".previous-policy"


def write_folder(contents: Contents, folder: Path) -> None:
    """Write a policy's three files, and leave any others as they are."""
    check_folder(folder, *POLICY_FILES)
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".offchart-", dir=folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            _write_files(contents, new)
            with _locked(folder, alone=True):
                _replace(folder, new, old)


def _write_files(contents: Contents, folder: Path) -> None:
    items = Coded(contents.ids.labels, np.arange(len(contents.ids)))
    write_table(folder / TABLE, {"item": items, **contents.table})
    stamp = {"format_version": POLICY_VERSION, "table_sha256": _hash(folder / TABLE)}
    manifest = contents.manifest.model_copy(update=stamp)
    (folder / QUERY).write_text(manifest.sql(), encoding="utf-8")
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _replace(folder: Path, new: Path, scratch: Path) -> None:
    previous = folder / _PREVIOUS
    if _current(folder) == folder:
        scratch.mkdir()
        for name in POLICY_FILES:
            with suppress(FileNotFoundError):
                shutil.copy2(folder / name, scratch / name)
        shutil.rmtree(previous, ignore_errors=True)
        scratch.rename(previous)
    try:
        with ExitStack() as stack:
            for name in reversed(POLICY_FILES):
                (new / name).replace(stack.enter_context(atomic(folder / name)))
    except BaseException:
        for name in POLICY_FILES:
            if (previous / name).exists():
                (previous / name).replace((folder / name).resolve())
            else:
                (folder / name).unlink(missing_ok=True)
        previous.rmdir()
        raise
    shutil.rmtree(previous)


@contextmanager
def _locked(folder: Path, *, alone: bool) -> Iterator[None]:
    """Lock a folder where the system can. Where it cannot, the table's hash still refuses a mix."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _current(folder: Path) -> Path:
    """Return where the last complete policy is: in the folder, unless its writer was killed."""
    if not (folder / _PREVIOUS / MANIFEST).exists():
        return folder
    with suppress(InputError, OSError):
        if _read_manifest(folder / MANIFEST).table_sha256 in (None, _hash(folder / TABLE)):
            return folder
    return folder / _PREVIOUS


def read_folder(folder: Path) -> Contents:
    """Read the policy in a folder, or beside one of its files."""
    if folder.name in POLICY_FILES and folder.is_file():
        folder = folder.parent
    with _locked(folder, alone=False):
        folder = _current(folder)
        manifest = _read_manifest(folder / MANIFEST)
        headings = manifest.defaults()
        table = read_table(folder / TABLE, name="the policy", headings=("item", *headings))
        if manifest.format_version > 1 and manifest.table_sha256 != _hash(folder / TABLE):
            raise InputError(
                f"{folder / TABLE} does not belong to {MANIFEST}: its hash differs. It was cut "
                "short, edited, or taken from another policy. Copy the whole folder again, or run "
                "tune again."
            )
        ids = Ids(table.strings(table.find("item", "The column")))
        columns = {heading: _read_column(table, heading) for heading in headings}
    if not len(ids.positions) == len(ids) == manifest.items:
        raise InputError(
            f"{folder / TABLE} has {counted(len(ids), 'row')} for {len(ids.positions):,} items, "
            f"and {MANIFEST} expects {manifest.items:,}. Copy the folder again, or run tune again."
        )
    return Contents(manifest, ids, columns)


def _read_column(table: Table, heading: str) -> Values:
    values = table.numbers(table.find(heading, "The column"))
    valid = np.isfinite(values) & (values > 0 if heading == "weight" else values >= 0)
    if not valid.all():
        least = "above 0" if heading == "weight" else "0 or more"
        raise InputError(f"{table.where(int(valid.argmin()))}: the {heading} must be {least}.")
    return values


def _hash(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _read_manifest(path: Path) -> Manifest:
    advice = "Give the folder that offchart tune wrote."
    return read_record(path, Manifest, POLICY_VERSION, advice)

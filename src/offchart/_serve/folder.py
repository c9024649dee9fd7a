"""A policy's folder, which is replaced as a whole or not at all.

Several files cannot be renamed in one step, and the folder may hold other files, which must stay.
So a writer locks the folder against readers, and keeps a copy of the old files until it is done. If
it fails, it puts that copy back. If it is killed, readers find the copy and use it.

The table is read with the standard library, so that a service starts quickly.
"""

import csv
import io
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from offchart._base.errors import InputError
from offchart._base.files import atomic, draft_folder, will_write, write_errors
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.stored_json import naming_damage
from offchart._fixes.candidates import Values
from offchart._serve.manifest import POLICY_VERSION, Contents, Manifest, read_versioned
from offchart._serve.query import query, why_no_query

# In the order in which they are replaced. Once the table matches the manifest, all three are new.
POLICY_FILES = MANIFEST, QUERY, TABLE = "policy.json", "policy.sql", "policy.csv"
_PREVIOUS = ".previous-policy"
_LIVE = "live_"
_COPY_AGAIN = "Copy the whole folder again, or run tune again."

# More files for the folder, by name, each with the function that writes it to a path.
Writers = Mapping[str, Callable[[Path], object]]


def write_folder(contents: Contents | None, folder: Path, beside: Writers | None = None) -> None:
    """Write a policy's three files and any `beside` them, and leave all others as they are."""
    from offchart._data.tables.writing import check_folder

    names = [*(beside or ()), *(POLICY_FILES if contents else ())]
    check_folder(folder, *names)
    will_write(*(folder / name for name in names))
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with draft_folder(folder) as scratch:
            new = scratch / "new"
            new.mkdir()
            for name, write in (beside or {}).items():
                write(new / name)
            if contents:
                _write_files(contents, new)
            with _locked(folder, alone=True):
                _replace(folder, names, new, scratch / "old")


def _write_files(contents: Contents, folder: Path) -> None:
    manifest, live = contents.manifest, contents.manifest.live
    rows = contents.rule_rows(np.arange(len(contents.ids), dtype=np.int32))
    columns = {name: column[rows] for name, column in manifest.rule.table.items()}
    columns |= {_LIVE + name: column[rows] for name, column in (live.table if live else {}).items()}
    columns |= {name: column[:-1] for name, column in manifest.business_rules.table.items()}
    with (folder / TABLE).open("w", encoding="utf-8", newline="") as file:
        # Quotes around every id keep one that holds a carriage return whole.
        quoting: Any = (
            csv.QUOTE_NONNUMERIC if any("\r" in x for x in contents.ids) else csv.QUOTE_MINIMAL
        )
        table = csv.writer(file, lineterminator="\n", quoting=quoting)
        table.writerow(["item", *columns])
        table.writerows(zip(contents.ids, *(x.tolist() for x in columns.values()), strict=True))
    stamp = {"format_version": POLICY_VERSION, "table_sha256": _hash(folder / TABLE)}
    manifest = manifest.model_copy(update=stamp)
    reason = why_no_query(manifest)
    (folder / QUERY).write_text(f"-- {reason}\n" if reason else query(manifest), encoding="utf-8")
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _replace(folder: Path, names: list[str], new: Path, scratch: Path) -> None:
    previous = folder / _PREVIOUS
    if _current(folder) == folder:
        scratch.mkdir()
        for name in names:
            with suppress(FileNotFoundError):
                shutil.copy2(folder / name, scratch / name)
        shutil.rmtree(previous, ignore_errors=True)
        scratch.rename(previous)
    try:
        with ExitStack() as stack:
            for name in reversed(names):
                (new / name).replace(stack.enter_context(atomic(folder / name)))
    except BaseException:
        for name in names:
            if (previous / name).exists():
                (previous / name).replace((folder / name).resolve())
            else:
                (folder / name).unlink(missing_ok=True)
        shutil.rmtree(previous)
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
        manifest, path = _read_manifest(folder / MANIFEST), folder / TABLE
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. {_COPY_AGAIN}") from error
    if manifest.format_version > 1 and manifest.table_sha256 != sha256(content).hexdigest():
        raise InputError(
            f"{path} does not belong to {MANIFEST}: its hash differs. It was cut short, edited, or "
            f"taken from another policy. {_COPY_AGAIN}"
        )
    return _with_table(manifest, path, content)


def _with_table(manifest: Manifest, path: Path, content: bytes) -> Contents:
    """Return a manifest whose rules have their columns."""
    rule, live, business_rules = manifest.rule, manifest.live, manifest.business_rules
    try:
        rows = filter(None, csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
        cells = {heading: column for heading, *column in zip(*rows, strict=True)}
        ids = Ids(cells["item"])

        def numbers(heading: str) -> Values:
            return _checked(np.array(cells[heading], np.float64), heading, path)

        fitted = slice(manifest.items)
        rule = rule.with_table({name: numbers(name)[fitted] for name in rule.defaults()})
        live = live and live.with_table({x: numbers(_LIVE + x)[fitted] for x in live.defaults()})
        business_rules = business_rules.with_table(
            {x: numbers(x) for x in business_rules.defaults()}
        )
    except InputError:
        raise
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(f"{path} is not as offchart wrote it ({error}). {_COPY_AGAIN}") from error
    has_others = business_rules.column is not None and len(ids) > manifest.items
    if len(ids.positions) != len(ids) or not (has_others or len(ids) == manifest.items):
        raise InputError(
            f"{path} has {counted(len(ids), 'row')} for {len(ids.positions):,} items, and "
            f"{MANIFEST} expects {manifest.items:,}. {_COPY_AGAIN}"
        )
    return Contents(manifest, ids).changed(rule=rule, live=live, business_rules=business_rules)


def _checked(values: Values, heading: str, path: Path) -> Values:
    least = {"weight": (values > 0, "above 0"), "price": (values >= 0, "0 or more")}
    valid, wanted = least.get(heading, (True, "a number"))
    if not (valid := np.isfinite(values) & valid).all():
        raise InputError(f"{path}, line {valid.argmin() + 2}: the {heading} must be {wanted}.")
    return values


def _hash(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _read_manifest(path: Path) -> Manifest:
    stored = read_versioned(path, POLICY_VERSION, "Give the folder that offchart tune wrote.")
    with naming_damage(path):
        return Manifest.model_validate(stored)

"""From a path, a folder or a pattern to the files of one table."""

import glob
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from offchart._base.errors import InputError, check_extra
from offchart._base.files import PathLike

_NOT_PARTS = (".", "_", "~$", "readme", "license", "licence")
_NOT_PART_ENDINGS = (".metadata", ".crc", "_$folder$", "manifest", "-manifest.csv", ".tmp")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_DELTA_LOG = "_delta_log"


@dataclass(frozen=True)
class Partition:
    """What is known of a file's columns from outside it.

    Attributes:
        values: The value that all its rows have in each partition column, or "" for none.
        schema: The columns of its Delta table. A file that is older than one lacks it.
    """

    values: dict[str, str] = field(default_factory=dict)
    schema: pa.Schema | None = None


def list_files(path: PathLike) -> dict[Path, Partition]:
    """Return the file at a path, the parts in a folder, or the files that match a pattern."""
    if "://" in os.fspath(path):
        raise InputError(f"{path} is an address. offchart reads local files: download it first.")
    try:
        place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)
        if place.exists() and not place.is_dir():
            return {place: Partition()}
        files = _named_in_delta_log(place) or _matching_files(place)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    if not files:
        cause = "the folder holds no table" if place.is_dir() else "there is no such file"
        raise InputError(f"Cannot read {path}: {cause}. Check the path.")
    return files


def is_part(name: str) -> bool:
    """Leave out what lies beside the parts of a table, such as _SUCCESS and a README."""
    *folders, file = name.lower().split("/")
    steps = [step for step in folders if "=" not in step or step.startswith(".")] + [file]
    return not (any(s.startswith(_NOT_PARTS) for s in steps) or file.endswith(_NOT_PART_ENDINGS))


def _matches(place: Path) -> list[Path]:
    """Return what a folder holds or a pattern matches. Folders named in full all count."""
    if place.is_dir():
        if (place / ".hoodie").is_dir() or any(place.glob("metadata/*.metadata.json")):
            raise InputError(
                f"{place} is an Iceberg or Hudi table, whose folder holds removed rows too. "
                "Export it as Parquet."
            )
        return [each for each in place.rglob("*") if is_part(each.relative_to(place).as_posix())]
    spelled = {step for step in place.parts if not glob.has_magic(step)}
    found = map(Path, glob.glob(str(place), recursive=True))  # noqa: PTH207 (it may be absolute)
    return [
        each
        for each in found
        if is_part("/".join([*(s for s in each.parent.parts if s not in spelled), each.name]))
    ]


def _matching_files(place: Path) -> dict[Path, Partition]:
    """Return the files at a place, less those that a Delta table has removed or never added."""
    files = sorted(each for each in _matches(place) if each.is_file())
    roots = {folder: _delta_root(folder) for folder in {file.parent for file in files}}
    live = {
        file.resolve(): partition
        for root in filter(None, set(roots.values()))
        for file, partition in _delta_files(root).items()
    }
    return {
        file: live[file.resolve()] if roots[file.parent] else _of_folders(file, place)
        for file in files
        if not roots[file.parent] or file.resolve() in live
    }


def _of_folders(file: Path, source: Path) -> Partition:
    """Return the `key=value` folders between `source` and a file, as Spark and Hive write them."""
    steps = [step for step in file.parent.parts if "=" in step and step not in source.parts]
    try:
        return Partition(_key_values(steps))
    except UnicodeError as error:
        raise InputError(f"Cannot read {file}: a folder's name is not UTF-8. Rename it.") from error


def _key_values(steps: list[str]) -> dict[str, str]:
    pairs = ([unquote(each, errors="strict") for each in step.split("=", 1)] for step in steps)
    found = {key: "" if value == _HIVE_NULL else value for key, value in pairs}
    "".join([*found, *found.values()]).encode()  # raises for a name that is not text
    return found


def _named_in_delta_log(place: Path) -> dict[Path, Partition]:
    """Return the files of a Delta table, or of its `key=value`, which need not be a folder."""
    root, steps = place, list[str]()
    while "=" in root.name and not (root / _DELTA_LOG).is_dir():
        root, steps = root.parent, [root.name, *steps]
    if not (root / _DELTA_LOG).is_dir():
        return {}
    wanted = _key_values(steps).items()
    return {file: own for file, own in _delta_files(root).items() if wanted <= own.values.items()}


def _delta_root(folder: Path) -> Path | None:
    """Return the Delta table that a folder is, or lies in."""
    above = folder.absolute(), *folder.absolute().parents
    return next((each for each in above if (each / _DELTA_LOG).is_dir()), None)


def _delta_files(root: Path) -> dict[Path, Partition]:
    """Return the live files. Only the log says which they are, and what partition each holds."""
    check_extra("delta", "deltalake")
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(root)
        if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
            raise _not_plain_files(root, "column mapping")
        may_delete = "deletionVectors" in (table.protocol().reader_features or ())
        if may_delete and len(pa.table(table.deletion_vectors())):
            raise _not_plain_files(root, "deletion vectors")
        schema, added = pa.schema(table.schema().to_arrow()), pa.table(table.get_add_actions())
    except InputError:
        raise
    except (DeltaError, OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {root}: it is a Delta table, and its _delta_log is damaged "
            f"({str(error).splitlines()[0][:200]}). Export the table as Parquet."
        ) from error
    files = {}
    for action in added.select([*{"path", "partition"} & {*added.column_names}]).to_pylist():
        values = action.get("partition") or {}
        texts = {key: "" if value is None else str(value) for key, value in values.items()}
        files[root / unquote(action["path"].removeprefix("file:"))] = Partition(texts, schema)
    if lost := next((file for file in files if not file.is_file()), None):
        raise InputError(f"{root} is a Delta table that lacks its file {lost.name}. Copy it again.")
    return dict(sorted(files.items()))


def _not_plain_files(root: Path, feature: str) -> InputError:
    return InputError(
        f"{root} is a Delta table with {feature}, which offchart cannot read. "
        "Export the table as Parquet."
    )

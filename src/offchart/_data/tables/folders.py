"""From a path, a folder or a pattern to the files of one table."""

import glob
import os
from pathlib import Path

from offchart._base.errors import InputError, check_extra
from offchart._base.files import PathLike

_NOT_PARTS = (".", "_", "~$", "readme", "license", "licence")
_NOT_PART_ENDINGS = (".metadata", ".crc", "_$folder$", "manifest", "-manifest.csv", ".tmp")
# The rows of a Delta table with one of these features are not simply those of its live files.
_DELTA_FEATURES = {"deletionVectors", "columnMapping"}


def list_files(path: PathLike) -> list[Path]:
    """Return the file at a path, the parts in a folder, or the files that match a pattern."""
    if "://" in os.fspath(path):
        raise InputError(f"{path} is an address. offchart reads local files: download it first.")
    try:
        place = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)
        if place.exists() and not place.is_dir():
            return [place]
        files = _live(sorted(each for each in _matches(place) if each.is_file()))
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


def _live(files: list[Path]) -> list[Path]:
    """Leave out the files that a Delta table has removed, or never finished adding."""
    roots = {folder: _delta_root(folder) for folder in {file.parent for file in files}}
    live = {file for root in set(roots.values()) if root for file in _delta_files(root)}
    return [file for file in files if not roots[file.parent] or file.resolve() in live]


def _delta_root(folder: Path) -> Path | None:
    """Return the Delta table that a folder is, or is a partition of."""
    for each in (folder.absolute(), *folder.absolute().parents):
        if (each / "_delta_log").is_dir():
            return each
        # Some writers spread a table's files over folders with names of two characters.
        if "=" not in each.name and len(each.name) > 2:
            break
    return None


def _delta_files(root: Path) -> list[Path]:
    check_extra("delta", "deltalake")
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(root)
        files = [Path(each).resolve() for each in table.file_uris()]
        features = set(table.protocol().reader_features or ())
        if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
            features.add("columnMapping")
    except (DeltaError, OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {root}: it is a Delta table, and its _delta_log is damaged "
            f"({str(error).splitlines()[0][:200]}). Export the table as Parquet."
        ) from error
    if unread := features & _DELTA_FEATURES:
        raise InputError(
            f"{root} is a Delta table with {' and '.join(sorted(unread))}, which offchart cannot "
            "read. Export the table as Parquet."
        )
    if lost := next((file for file in files if not file.is_file()), None):
        raise InputError(f"{root} is a Delta table that lacks its file {lost.name}. Copy it again.")
    return files

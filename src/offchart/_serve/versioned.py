"""JSON files that state their format version."""

import json
from pathlib import Path
from typing import TypeVar

from offchart._base.errors import InputError, check_version
from offchart._data.records import Record
from offchart._data.stored_json import naming_damage

Stored = TypeVar("Stored", bound=Record)


def read_record(path: Path, kind: type[Stored], newest: int, advice: str) -> Stored:
    """Read a file of a known version. `advice` says what to do if there is none."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {advice}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {advice}") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    check_version(str(path), version, newest)
    with naming_damage(path):
        return kind.model_validate(content)

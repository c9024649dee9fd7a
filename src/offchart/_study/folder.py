"""A study as it is kept in its folder. The answers are in the database."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_version
from offchart._base.files import atomic, write_errors
from offchart._data.records import Record
from offchart._data.sparse import csr
from offchart._data.tables.writing import check_folder
from offchart._study.catalog import Catalog, Item
from offchart._study.result import Medium

VERSION = 3
MANIFEST = "study.json"
TOKEN_FILE = "admin-token.txt"
INVITATIONS = "invitations.csv"
CARDS_TO_CHECK = "cards-to-check.csv"
CLOSED = "closed.txt"
SQLITE_FILE = "answers.sqlite"
MEDIA = "media"
DEFAULT_URL = "http://127.0.0.1:8000/"
CODE_LENGTH = 32
_CATALOG, _ARMS = "catalog.json", "arms.npz"
_SHORTEST_TOKEN = 20


class StudyArm(Record):
    """One of the recommenders that a study compares."""

    name: str
    kind: Literal["lists", "network"]


class StudyManifest(Record):
    """A study's settings. The fields with a default came with versions 2 and 3.

    Attributes:
        order: How the arms are ordered in each round. Studies of version 1 stay shuffled.
        url: Where participants reach the study.
        prolific: Whether participants come from Prolific, and their ids are kept.
        usual_per_arm: How many items of each arm the plan expects a participant to get.
    """

    version: int = VERSION
    id: str
    title: str
    medium: Medium
    arms: tuple[StudyArm, ...]
    per_arm: int
    min_seconds: float
    attention_checks: int
    invite_only: bool
    consent: str
    completion_url: str | None
    participants_needed: int
    seed: int
    order: Literal["shuffled", "counterbalanced"] = "shuffled"
    url: str = DEFAULT_URL
    prolific: bool = False
    failed_check_url: str | None = None
    usual_per_arm: int | None = None

    @property
    def planned_for_one_look(self) -> bool:
        """Whether `participants_needed` is for Tukey's test, and so too few for the verdict."""
        return self.version < 3

    @property
    def least(self) -> int:
        """The fewest clips that every arm must offer a participant."""
        return (self.per_arm + 1) // 2


@dataclass(frozen=True)
class Study:
    """All that is needed to draw a participant's trials.

    Attributes:
        proposals: For each arm, 1 / rank of the playable nodes: of shape (invited, nodes) for
            lists, and (nodes, nodes) for a network.
        history: Shape (invited, nodes): the rank of each node among a user's most played.
        codes: Shape (invited,): the secret of each invitation.
    """

    manifest: StudyManifest
    catalog: Catalog
    proposals: Sequence[csr_array]
    history: csr_array
    codes: NDArray[np.bytes_]

    def invitation(self, code: str) -> int | None:
        """Return the row of the invited user who has this code."""
        rows = np.flatnonzero(self.codes == code.encode())
        return int(rows[0]) if len(rows) else None


def check_new_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, since that could be a study with answers."""
    check_folder(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the study.")


def write_study(study: Study, folder: Path) -> None:
    """Write the study's own files, and a new token for its organiser."""
    catalog = {
        "items": [asdict(each) for each in study.catalog.items],
        "others": study.catalog.others,
    }
    matrices = {"history": study.history} | {f"arm{at}": m for at, m in enumerate(study.proposals)}
    arrays = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in matrices.items()
        for part in ("indptr", "indices", "data")
    }
    (folder / MANIFEST).write_text(study.manifest.model_dump_json(indent=2) + "\n", "utf-8")
    (folder / _CATALOG).write_text(json.dumps(catalog) + "\n", "utf-8")
    np.savez(folder / _ARMS, allow_pickle=False, codes=study.codes, **arrays)
    (folder / TOKEN_FILE).touch(0o600)
    (folder / TOKEN_FILE).write_text(secrets.token_hex(24) + "\n", "utf-8")


def read_manifest(folder: Path) -> StudyManifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder} is not a study: it has no {MANIFEST}. Make one with offchart study create."
        )
    try:
        stored = json.loads(path.read_bytes())
        check_version(str(path), stored.get("version"), VERSION)
        return StudyManifest.model_validate(stored)
    except InputError:
        raise
    except (OSError, ValueError, AttributeError) as error:
        raise _damaged(path, error) from error


def read_study(folder: Path) -> Study:
    manifest = read_manifest(folder)
    try:
        stored = json.loads((folder / _CATALOG).read_bytes())
        catalog = Catalog([Item(**each) for each in stored["items"]], stored["others"])
        with np.load(folder / _ARMS, allow_pickle=False) as kept:
            history, *proposals = (
                csr(kept[f"{n}_indptr"], kept[f"{n}_indices"], kept[f"{n}_data"], len(catalog))
                for n in ("history", *(f"arm{at}" for at in range(len(manifest.arms))))
            )
            return Study(manifest, catalog, proposals, history, kept["codes"])
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise _damaged(folder, error) from error


def own_files(folder: Path) -> list[Path]:
    """Return the paths that a study keeps for itself, beside its media. Some may not exist yet."""
    names = MANIFEST, _CATALOG, _ARMS, TOKEN_FILE, INVITATIONS, CARDS_TO_CHECK, CLOSED, SQLITE_FILE
    return [folder / name for name in names]


def is_closed(folder: Path) -> bool:
    return (folder / CLOSED).exists()


def set_closed(folder: Path, closed: bool) -> None:
    """Close or reopen a study. The mark is a file, so it needs no database and no restart."""
    read_manifest(folder)
    if closed:
        with atomic(folder / CLOSED) as draft:
            draft.write_text("This study admits nobody new. See: offchart study reopen\n", "utf-8")
    else:
        with write_errors(folder / CLOSED):
            (folder / CLOSED).unlink(missing_ok=True)


def check_media(study: Study, folder: Path) -> None:
    """Refuse a folder that has lost a clip, before a participant comes to it."""
    for item in study.catalog.items:
        if item.file and not (folder / MEDIA / item.file).is_file():
            raise InputError(f"{folder / MEDIA / item.file} is missing. Copy the whole folder.")


def read_token(folder: Path) -> str:
    path = folder / TOKEN_FILE
    try:
        token = path.read_text("utf-8").strip()
    except (OSError, ValueError):
        token = ""
    if len(token) < _SHORTEST_TOKEN:
        raise InputError(
            f"{path} must hold the organiser's token. Write at least {_SHORTEST_TOKEN} random "
            "characters in it."
        )
    return token


def _damaged(path: Path, error: Exception) -> InputError:
    reason = " ".join(str(error).split())[:200]
    return InputError(f"{path} cannot be read as a study ({reason}). Restore it from a copy.")

"""What one run leaves for the next, and the folder that holds it.

state.json names one file of arrays by its hash. That file is written first, so replacing state.json
is the one step that moves the state on.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from hashlib import file_digest
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from offchart._base.errors import InputError, option
from offchart._base.files import atomic, clear_drafts, draft_folder, write_errors
from offchart._data.ids import Ids
from offchart._data.records import InMemory, Record
from offchart._data.stored_json import naming_damage
from offchart._fixes.chance_model import ChanceModel
from offchart._launch.result import Launch
from offchart._run.result import LedgerEntry
from offchart._serve.manifest import Arms, read_versioned
from offchart._serve.profile import Sample

STATE_VERSION = 1
STATE, REPORT, RESULT, POLICY = "state.json", "report.html", "run.json", "policy"
_ARRAYS, _LOCK = "arrays-{}.npz", "run.lock"
_RESTORE = "Restore the whole folder from a copy, or give an empty one to start again."

# The strengths at which each fix is tried in every period.
RUNGS = 0.02, *(step / 10 for step in range(1, 11))
# The sets of lists that a period keeps: the recommender's own; those that were written; those of
# each arm before any launch; with all rules and no fix; with launches alone; and then the `RUNGS`
# of each family.
PLAIN, WRITTEN, CONTROL, TREATED, RULED, LAUNCHED, FIRST_RUNG = range(7)


class OpenArrays(NamedTuple):
    """The users who are followed through a period, and what they were or might have been given.

    Attributes:
        users: Shape (users,). A hash of each id.
        lists: Shape (sets, users, n). Positions in `item_ids`, or -1.
        items: Shape (users, depth). The candidates, and `steps` each one's step among the scores.
        facts: Shape (columns, items). The table of the chance model.
        item_ids: A JSON list, as UTF-8.
    """

    users: NDArray[np.uint64]
    in_fix: NDArray[np.bool_]
    lists: NDArray[np.signedinteger[Any]]
    items: NDArray[np.signedinteger[Any]]
    steps: NDArray[np.uint8]
    facts: NDArray[np.float64]
    item_ids: NDArray[np.uint8]


class JudgedArrays(NamedTuple):
    """What a period showed: its users with a hit in any set of lists, and examples to learn from.

    Attributes:
        values: Shape (users, sets, 2). The metric from items that were shown, and from the others.
        segments: Shape (users, segments). Who is in which.
        terms: Shape (terms, examples). It and the next four are emptied once they are too old.
        unshown: Whether each example was a candidate that its user never saw.
    """

    users: NDArray[np.uint64]
    in_fix: NDArray[np.bool_]
    values: NDArray[np.float32]
    segments: NDArray[np.bool_]
    terms: NDArray[np.float16]
    hits: NDArray[np.bool_]
    tries: NDArray[np.float32]
    offsets: NDArray[np.float32]
    unshown: NDArray[np.bool_]


class Basis(Record):
    """What a period's evidence is about. It says nothing of another model or other settings.

    Attributes:
        number: It goes up with each such change.
        scores: The signals of that period's scores. `users` is how many users had any.
    """

    number: int
    settings: dict[str, JsonValue]
    scores: Sample | None
    users: int


class OpenPeriod(Record):
    """The period that is being served. Times are Unix seconds.

    Attributes:
        chance: The chance model of its candidates, for their `steps` in place of their scores.
        launches: What each new item has had, this period included.
    """

    start: float
    basis: Basis
    arms: Arms
    families: tuple[str, ...]
    chance: ChanceModel
    launches: tuple[Launch, ...] = ()
    arrays: InMemory[OpenArrays]

    @property
    def item_ids(self) -> Ids:
        """The items that its arrays have the positions of."""
        return Ids(json.loads(self.arrays.item_ids.tobytes()))


class JudgedPeriod(Record):
    """A period that is over.

    Attributes:
        arm_sizes: The users who were followed in the arms "plain" and "fix".
        segments: What users were divided by, and the name, of each segment.
    """

    start: float
    end: float
    basis: Basis
    arms: Arms
    families: tuple[str, ...]
    was_serving: bool
    arm_sizes: tuple[int, int]
    segments: tuple[tuple[str, str], ...]
    term_names: tuple[str, ...]
    arrays: InMemory[JudgedArrays]

    @property
    def users_with_hits(self) -> int:
        """The users with a hit in their plain list."""
        return int(np.count_nonzero(self.arrays.values[:, PLAIN].any(axis=1)))


class Start(Record):
    """A tuned policy's setting, which may be served up to `until` on the word of its tuning."""

    family: str
    strength: float
    until: float


class State(Record):
    """Everything that is known, and the period that is being served.

    Attributes:
        salt: That of each user's lot, and of the hashes that stand for users here.
        ledger: An entry for each period, the open one last.
        exposures: For each period, counts from which the lift is estimated: see lift.py.
        weights: Those of the chance model.
        launches: What each new item had had before the open period.
        notes: Those of the last judging, which a repeated run does not do again.
    """

    format_version: int = STATE_VERSION
    salt: str
    ledger: tuple[LedgerEntry, ...] = ()
    judged: tuple[JudgedPeriod, ...] = ()
    open: OpenPeriod | None = None
    exposures: tuple[tuple[float, float, float, float], ...] = ()
    weights: dict[str, float] | None = None
    start: Start | None = None
    launches: tuple[Launch, ...] = ()
    notes: tuple[str, ...] = ()

    def changed(self, **fields: Any) -> "State":
        """Return the same with other fields."""
        return self.model_copy(update=fields)


def lots_of(salt: str, labels: Iterable[str]) -> NDArray[np.float64]:
    """Return each user's lot, which decides their arm."""
    return np.fromiter(map(Arms(salt=salt, fix_lots=(0, 0)).lot_of, labels), np.float64)


def user_keys(salt: str, ids: Ids, in_log: Ids) -> NDArray[np.uint64]:
    """Return the hash that stands for each user, however a file other than the log spells them."""
    found = in_log.find(ids)
    labels = np.where(found < 0, ids.labels, in_log.labels[found])
    # A log's ids may pass through floats on one day and not on the next.
    ending = ".0" if ids.float_spelled or in_log.float_spelled else ""
    return lots_of(salt, (each.removesuffix(ending) for each in labels)).view(np.uint64)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system lets go of the lock if this one is killed."""
    if (folder / "policy.json").exists():
        raise InputError(
            f"{folder} holds a policy, and {option('state')} needs a folder of its own. To start "
            f"from that policy, give it with {option('policy')}."
        )
    with ExitStack() as stack:
        with write_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            handle = stack.enter_context((folder / _LOCK).open("ab")).fileno()
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise InputError(f"Another run is using {folder}. Wait until it has ended.") from error
        clear_drafts(folder)
        clear_drafts(folder / POLICY)
        yield


def read_state(folder: Path) -> State | None:
    """Return the state in a folder, or None if no run has ended there."""
    path = folder / STATE
    if not path.exists():
        return None
    stored = read_versioned(path, STATE_VERSION, _RESTORE)
    file = folder / _ARRAYS.format(digest := str(stored.get("arrays"))[:16])
    try:
        if _digest(file) != digest:
            raise ValueError("its hash differs")
        with np.load(file) as arrays:
            stored["open"]["arrays"] = OpenArrays._make(
                arrays[f"open.{name}"] for name in OpenArrays._fields
            )
            for at, period in enumerate(stored["judged"]):
                period["arrays"] = JudgedArrays._make(
                    arrays[f"{at}.{name}"] for name in JudgedArrays._fields
                )
    except (OSError, ValueError, LookupError, TypeError, BadZipFile) as error:
        raise InputError(f"{file} is missing or damaged ({error}). {_RESTORE}") from error
    with naming_damage(path):
        return State.model_validate(stored)


@contextmanager
def writing_state(state: State, folder: Path) -> Iterator[None]:
    """Prepare a state, and put it in place of the folder's own if the block ends well."""
    assert state.open
    periods: Mapping[Any, Any] = {"open": state.open} | dict(enumerate(state.judged))
    arrays: dict[str, Any] = {
        f"{key}.{name}": np.ascontiguousarray(array)
        for key, period in periods.items()
        for name, array in period.arrays._asdict().items()
    }
    with write_errors(folder), draft_folder(folder) as scratch, atomic(folder / STATE) as draft:
        np.savez(scratch / "new.npz", **arrays)
        digest = _digest(scratch / "new.npz")
        stored = state.model_dump(mode="json") | {"arrays": digest}
        draft.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
        yield
        file = (scratch / "new.npz").replace(folder / _ARRAYS.format(digest))
    for old in set(folder.glob(_ARRAYS.format("[0-9a-f]" * 16))) - {file}:
        old.unlink()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:16]

"""What a policy holds: its rules, the business rules, and what they were fitted on."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import md5
from math import exp, log
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from offchart._base.errors import InputError, check_version
from offchart._data.ids import Ids
from offchart._data.records import Provenance, Record
from offchart._fixes.rule import AnyRule, LiveRule, PerItem
from offchart._fixes.spec import FIXES as FIXES  # which makes every kind of rule known
from offchart._serve.profile import Profile, Sample

POLICY_VERSION = 3
# In place of a SPEC, where a policy changes only the lists that are served live.
NO_FIX = "none"
_USUAL_DEPTH = 400

Needed = Literal["catalog", "exclude", "quota", "max_per_list"]


class StoredRules(PerItem):
    """The business rules that a policy was tuned with, but for the length of a list.

    Attributes:
        needs: What it was tuned with and does not hold, so that each batch must be given today's.
        column: What the `groups` are called, where there are quotas or a cap within each list.
        groups: The names of the numbers in the table's columns `group_1`, `group_2` and so on.
        most_groups: The number of those columns.
        bounds: The least and the greatest share of all slots, for the groups that have one.
        ranks_all: Whether `rerank` returns all candidates by default, as formats 1 and 2 do.
    """

    repeats: bool = False
    needs: tuple[Needed, ...] = ()
    column: str | None = None
    groups: tuple[str, ...] = ()
    most_groups: NonNegativeInt = 0
    bounds: dict[str, tuple[float, float]] = Field(default_factory=dict)
    max_per_list: PositiveInt | None = None
    ranks_all: bool = False

    def defaults(self) -> dict[str, float]:
        """`bonus` steers single requests toward the quotas. `fitted` marks the rules' own rows."""
        if self.column is None:
            return {}
        return dict.fromkeys(self.group_columns, -1.0) | {"banned": 0, "bonus": 0, "fitted": 0}

    @property
    def group_columns(self) -> list[str]:
        """The headings of the columns that hold each item's groups."""
        return [f"group_{at + 1}" for at in range(self.most_groups)]

    @cached_property
    def groups_of_rows(self) -> NDArray[np.int32]:
        """Shape (rows + 1, most_groups), with -1 for none."""
        return np.column_stack([self.table[name] for name in self.group_columns]).astype(np.int32)


class Arms(Record):
    """Who gets the fix, where some users are held out for comparison. The others get plain lists.

    A user's lot is the first 8 bytes of the MD5 of `salt:id`, as a share of 2**64.

    Attributes:
        fix_lots: The range of lots that get the fix, its end excluded.
    """

    salt: str
    fix_lots: tuple[float, float]

    def lot_of(self, user: str) -> float:
        """Return a user's lot, from 0 up to 1. It never changes."""
        digest = md5(f"{self.salt}:{user}".encode(), usedforsecurity=False).digest()
        return int.from_bytes(digest[:8]) / 2**64


class Manifest(Record):
    """All of a policy but its items' ids.

    Attributes:
        surface: Whether it is for users' lists, or for the links of a network of similar items.
        items: The number of items that the rules were fitted on. They are the table's first rows.
        rule: How to rank with no memory of other requests.
        live: How to rank while counting what is shown, if that differs.
        tuned_until: The end of the data that its cost was measured on, if that had times.
        fitted_on: What the scores were like, to tell when they have drifted.
        tuned_on: The same when it was tuned, if it was fitted again since.
    """

    format_version: int = POLICY_VERSION
    fix: str
    surface: Literal["users", "network"] = "users"
    n: PositiveInt
    items: PositiveInt
    rule: AnyRule
    live: LiveRule | None = None
    business_rules: StoredRules = StoredRules()
    arms: Arms | None = None
    ties: str = "the candidate that the recommender ranked higher comes first"
    provenance: Provenance
    table_sha256: str | None = None
    tuned_until: datetime | None = None
    fitted_on: Profile | None = None
    tuned_on: Sample | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgrade_once(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("format_version", 3) >= 3:
            return stored
        try:
            return _upgraded(stored)
        except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise ValueError(
                f"a value of an earlier format is missing or wrong ({error})"
            ) from error

    @property
    def live_or_frozen(self) -> LiveRule:
        """The live rule, or the frozen one with no bonus, which counts and changes nothing."""
        if self.live:
            return self.live
        return LiveRule(
            fix=self.fix, worth=self.rule, strength=0, catalogue=self.items, table=self.rule.table
        )


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a manifest of format 1 or 2 as format 3 has it."""
    rule, live, profile = dict(stored["rule"]), stored.get("live"), stored.get("fitted_on")
    rules = [rule]
    if rule["kind"] == "chance":
        rule["chance"] = _upgraded_model(rule["chance"]) | {"depth": rule["depth"]}
    if live:
        worth = live["worth"]
        worth = _upgraded_model(worth) if worth["kind"] == "chance" else dict(worth)
        rules.append(worth | {"depth": live["depth"]})
        live = live | {"worth": rules[-1]}
    if profile:
        # The profile was taken of two thirds of the users, or of 4,000 where they were more.
        profile = profile | {"users": profile["served"]["requests"] * 3 // 2}
    for each in rules:
        each["guard"] = _guard_of_profile(each, profile["served"]["signals"] if profile else {})
    settings, inputs = stored["provenance"]["settings"], stored["provenance"]["inputs"]
    needs = [name for name in ("catalog", "exclude", "quota") if name in inputs]
    business_rules = {
        "repeats": bool(settings.get("repeats")),
        "needs": needs + ["max_per_list"] * bool(settings.get("max_per_list")),
        "ranks_all": True,
    }
    changed = {"rule": rule, "live": live, "fitted_on": profile, "business_rules": business_rules}
    return stored | changed


def _upgraded_model(stored: dict[str, Any]) -> dict[str, Any]:
    scaling = dict(stored["scaling"])
    sizes = {"kind": "linear", "origin": scaling.pop("origin"), "unit": scaling.pop("unit")}
    return {"kind": "hit chance", "sizes": sizes, "weights": stored["weights"], **scaling}


def _guard_of_profile(rule: dict[str, Any], signals: dict[str, Any]) -> dict[str, Any] | None:
    """Earlier formats kept only means and deviations, so only a gross change can be told."""
    ranges: dict[str, tuple[float | None, float | None]] = {}
    transform = rule.get("transform")
    if (scale := signals.get("scale")) and (rule["kind"] != "weight" or transform):
        room = max(4.5 * scale["deviation"], log(10))
        ranges["gap"] = exp(scale["mean"] - room), exp(scale["mean"] + room)
    elif isinstance(least_gap := rule.get("least_gap"), float):  # a hundredth of the mean gap
        ranges["gap"] = 3 * least_gap, 3000 * least_gap
    if (level := signals.get("level")) and "least_gap" not in rule and transform != "softmax":
        room = max(5 * level["deviation"], 0.25)
        ranges["level"] = level["mean"] - room, level["mean"] + room
    if not ranges or rule["kind"] == "plain":
        return None
    quartiles = {
        name: [unit(each["mean"] + z * each["deviation"]) for z in (-0.67, 0, 0.67)]
        for name, each, unit in (("gap", scale, exp), ("level", level, float))
        if each
    }
    return {"depth": min(rule.get("depth") or 100, 100), "ranges": ranges, "quartiles": quartiles}


@dataclass(frozen=True, eq=False)
class Contents:
    """A manifest, and the ids of its table's rows: the rules' items, then others with a group."""

    manifest: Manifest
    ids: Ids

    def changed(self, **fields: Any) -> "Contents":
        """Return the same with other fields in its manifest."""
        return Contents(self.manifest.model_copy(update=fields), self.ids)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each item's row. An id that passed through a float is found without its ".0" too."""
        plain = {label[:-2]: at for at, label in enumerate(self.ids) if self.ids.float_spelled}
        return self.ids.positions | plain if plain else self.ids.positions

    @cached_property
    def checked_depth(self) -> int:
        """How many of a request's candidates the signals of drift are taken from."""
        rule, live = self.manifest.rule, self.manifest.live
        return max(rule.depth or (live and live.worth.depth) or _USUAL_DEPTH, self.manifest.n)

    def rule_rows(self, found: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the rules' row for each row of `ids`. Any other item gets their last."""
        items = self.manifest.items
        return np.where((found < 0) | (found > items), np.int32(items), found)


def read_versioned(path: Path, newest: int, advice: str) -> Any:
    """Return the JSON of a file of a known format. `advice` says what to do if there is none."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {advice}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {advice}") from error
    check_version(
        str(path), content.get("format_version") if isinstance(content, dict) else None, newest
    )
    return content

"""A fitted fix as one number for each item, to apply to other users and on other days."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from math import isfinite, sqrt
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError
from scipy.special import expit

from offchart._base.errors import InputError, check_count, check_fraction, check_version
from offchart._base.files import PathLike, atomic
from offchart._base.words import counted
from offchart._core.ids import Ids, match
from offchart._core.records import Provenance
from offchart._fix.policy.manifest import POLICY_VERSION, Manifest, PriceRule, WeightRule, query
from offchart._rerankers.candidates import note_once
from offchart._rerankers.prices import Priced
from offchart._rerankers.protocol import Evidence, Fix, Rule, Weights, fit
from offchart._tables.output import Coded
from offchart._tables.writing import write_table

Item = TypeVar("Item")

TABLE, QUERY, MANIFEST = "policy.csv", "policy.sql", "policy.json"


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Fix):
    """A price or a weight for each item. `tune` chooses one, and `read_policy` opens one."""

    _name: ClassVar[str] = "policy"
    _ids: Ids
    _values: NDArray[np.float64]
    _manifest: Manifest

    # A fix compares by its fields, and a table of numbers is no setting.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __str__(self) -> str:
        return self._manifest.fix

    def __repr__(self) -> str:
        return f"Policy({str(self)!r}, {counted(len(self._ids), 'item')})"

    def rerank(
        self, items: Iterable[Item], scores: ArrayLike, *, n: int | None = None, dial: float = 1.0
    ) -> tuple[list[Item], NDArray[np.float64]]:
        """Reorder the candidates of one request. Any number of threads may call it at once.

        Args:
            items: The candidates' ids, in any order. Of two equal scores the earlier wins.
            scores: Their scores, from the recommender that the policy was fitted to.
            n: How many to return. By default all, up to the policy's depth.
            dial: This user's share of the policy's strength, from 0 to 1.

        Returns:
            The items, best first, and their new scores.
        """
        if n is not None:
            check_count("n", n)
        if dial != 1:
            check_fraction("dial", dial)
        given = items.tolist() if isinstance(items, np.ndarray) else list(items)
        order, plain = _best_first(scores, len(given))
        if not given:
            return given, plain
        rule = self._manifest.rule
        found = map(self._by_label.get, self._labels(given), repeat(rule.default))
        values = np.fromiter(found, np.float64, len(given))[order]
        if isinstance(rule, PriceRule):
            depth = max(rule.depth, n or 0)
            gap = plain[0] - plain[min(rule.gap_depth, depth, len(given)) - 1]
            adjusted = (plain - values * dial * sqrt(max(gap, rule.least_gap)))[:depth]
        else:
            adjusted = _weighted(plain, values**dial, rule.transform)
        best = (-adjusted).argsort(kind="stable")[:n]
        shown = adjusted[best] if isinstance(rule, PriceRule) else np.maximum(adjusted[best], 0)
        return [given[at] for at in order[best].tolist()], shown

    def write(self, folder: PathLike) -> None:
        """Write policy.csv, policy.sql and policy.json into a folder."""
        with ExitStack() as stack:
            # No file is replaced until all three are complete.
            manifest, sql, table = (
                stack.enter_context(atomic(Path(folder, name))) for name in (MANIFEST, QUERY, TABLE)
            )
            items = Coded(self._ids.labels, np.arange(len(self._ids)))
            write_table(table, {"item": items, self._manifest.rule.kind: self._values})
            sql.write_text(query(self._manifest), encoding="utf-8")
            manifest.write_text(self._manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def _labels(self, items: list[Any]) -> Iterable[str]:
        """Return ids as the table spells them, though they came as bytes or through floats."""
        if isinstance(items[0], bytes):
            return (item.decode(errors="replace") for item in items)
        labels = map(str, items)
        if str(items[0]).endswith(".0") and Ids(items).float_spelled:
            return (label if label in self._by_label else label[:-2] for label in labels)
        return labels

    @cached_property
    def _by_label(self) -> dict[str, float]:
        values = dict(zip(self._ids, self._values.tolist(), strict=True))
        if self._ids.float_spelled:
            values |= {label[:-2]: value for label, value in values.items()}
        return values

    def _ships(self) -> bool:
        return True

    def _fit(self, evidence: Evidence) -> Rule:
        names = "the policy", "the recommender"
        found, notes = match(self._ids, evidence.item_ids, noun="item", names=names)
        rule = self._manifest.rule
        if new := int((found < 0).sum()):
            notes.append(
                f"The policy does not know {counted(new, 'item')}, and gives each the default "
                f"{rule.kind} of {rule.default:.4g}."
            )
        for note in notes:
            note_once(evidence, note)
        values = np.append(self._values, rule.default)[found]
        if isinstance(rule, PriceRule):
            return Priced(rule.depth, values, rule.least_gap)
        return Weights(values, rule.transform)


def as_policy(fix: Fix, evidence: Evidence, provenance: Provenance) -> Policy | None:
    """Fit a fix and return it as a policy, or None if it is batch only or changes nothing."""
    if isinstance(fix, Policy):
        return fix
    fitted = fit(fix, evidence)
    rule: PriceRule | WeightRule
    if isinstance(fitted, Priced):
        # A new item may be a hit. At a price of 0 it would flood the lists.
        values = fitted.prices
        rule = PriceRule(least_gap=fitted.least_gap, depth=fitted.depth, default=np.median(values))
    elif isinstance(fitted, Weights):
        values = fitted.weights
        settings = {"transform": fitted.transform, "default": np.median(values)}
        rule = WeightRule.model_validate(settings)
    else:
        return None
    manifest = Manifest(
        fix=str(fix), n=evidence.n, items=len(values), rule=rule, provenance=provenance
    )
    return Policy(evidence.item_ids, values, manifest)


def dialed(policy: Policy, dial: float) -> Policy:
    """Return a policy at a share of its strength."""
    rule = policy._manifest.rule
    priced = isinstance(rule, PriceRule)
    default = rule.default * dial if priced else rule.default**dial
    manifest = policy._manifest.model_copy(
        update={"rule": rule.model_copy(update={"default": default})}
    )
    values = policy._values * dial if priced else policy._values**dial
    return replace(policy, _values=values, _manifest=manifest)


def read_policy(folder: PathLike) -> Policy:
    """Open the policy that `tune` or `Policy.write` wrote into a folder."""
    from offchart._inputs.columns import read_table

    folder = Path(folder)
    if folder.name in (MANIFEST, QUERY, TABLE) and folder.is_file():
        folder = folder.parent
    manifest = _read_manifest(folder / MANIFEST)
    kind = manifest.rule.kind
    table = read_table(folder / TABLE, name="the policy", headings=("item", kind))
    labels = table.strings(table.find("item", "The column"))
    values = table.numbers(table.find(kind, "The column"))
    valid = np.isfinite(values) & (values >= 0 if kind == "price" else values > 0)
    if not valid.all():
        least = "0 or more" if kind == "price" else "above 0"
        raise InputError(f"{table.where(int(valid.argmin()))}: the {kind} must be {least}.")
    ids = Ids(labels)
    if not len(ids.positions) == len(ids) == manifest.items:
        raise InputError(
            f"{folder / TABLE} has {counted(len(ids), 'row')} for {len(ids.positions):,} items, "
            f"and {MANIFEST} expects {manifest.items:,}. Copy the folder again, or run tune again."
        )
    return Policy(ids, values, manifest)


def _read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give the folder that offchart tune wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. Run tune again.") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    check_version(str(path), version, POLICY_VERSION)
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path}: {where}: {fault['msg']}. Run tune again.") from error


def _best_first(scores: ArrayLike, size: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    try:
        plain = np.asarray(scores, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be numbers: {error}.") from error
    if plain.shape != (size,):
        raise InputError(f"There are {counted(size, 'item')}, and scores of shape {plain.shape}.")
    order = (-plain).argsort(kind="stable")
    plain = plain[order]
    # Sorting puts every infinity and NaN at one end.
    if size and not (isfinite(plain[0]) and isfinite(plain[-1])):
        raise InputError("A score is NaN or infinite. Leave out candidates that have no score.")
    return order, plain


def _weighted(
    scores: NDArray[np.float64], weights: NDArray[np.float64], transform: str | None
) -> NDArray[np.float64]:
    if transform == "sigmoid":
        scores = expit(scores)
    elif transform == "softmax":
        scores = np.exp(scores - scores[0])
        scores /= scores.sum()
    return np.where(scores > 0, scores * weights, scores)

"""A fitted fix as a few numbers for each item, to apply to other users and on other days."""

# The functions here are the declared way into the private members of the class here.
# ruff: noqa: SLF001

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_choice, check_count, option
from offchart._base.files import PathLike
from offchart._base.words import counted
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.ids import match
from offchart._data.inputs.api import read_interactions
from offchart._data.inputs.items import ids_in, read_items
from offchart._data.interactions import Interactions
from offchart._data.records import Provenance, provenance
from offchart._fixes.candidates import note_once
from offchart._fixes.protocol import Evidence, Fix, Rule, Top
from offchart._models.api import as_model, as_scorer, is_spec
from offchart._models.fitted import best_reading, input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import ExcludeLike, IdsLike, read_allowed
from offchart._ranking.lists import union
from offchart._ranking.quotas import QuotaLike, Quotas, read_quotas
from offchart._ranking.ranker import Ranker
from offchart._serve.drift import can_check, check_requests, requests_of
from offchart._serve.fitting import fit_contents, refit_contents
from offchart._serve.folder import POLICY_FILES as POLICY_FILES
from offchart._serve.folder import read_folder, write_folder
from offchart._serve.live import LivePolicy as LivePolicy
from offchart._serve.manifest import Contents, Manifest
from offchart._serve.request import Item, Recent, check_settings, read_request
from offchart._serve.result import PolicyCheck
from offchart._serve.serving import serve_in_turn
from offchart._serve.sql import Dialect

_NEW_PRICES = {"lowest": 0.0, "median": 0.5, "highest": 1.0}


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Fix):
    """A fitted fix to store and serve. `tune` chooses one, and `read_policy` opens one."""

    _name: ClassVar[str] = "policy"
    _contents: Contents
    _recent: Recent = field(default_factory=Recent)

    # A fix compares by its fields, and a table of numbers is no setting.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __str__(self) -> str:
        return self._contents.manifest.fix

    def __repr__(self) -> str:
        return f"Policy({str(self)!r}, {counted(len(self._contents.ids), 'item')})"

    def rerank(
        self,
        items: Iterable[Item],
        scores: Collection[float],
        *,
        n: int | None = None,
        dial: float = 1.0,
        catalog: Collection[object] | None = None,
        exclude: Collection[object] | None = None,
    ) -> tuple[list[Item], NDArray[np.float64]]:
        """Reorder the candidates of one request. Any number of threads may call it at once.

        Args:
            items: The candidates' ids, in any order. Of two equal scores the earlier wins. Of an
                id that is given twice, the best score counts.
            scores: Their scores, from the recommender that the policy was fitted to.
            n: How many to return. By default all, up to the policy's depth.
            dial: This user's share of the policy's strength, from 0 to 1.
            catalog: The only ids that may be shown. A set is quickest.
            exclude: Ids that may not be shown, such as those that this user has.

        Returns:
            The items, best first, and their new scores.
        """
        check_settings(n, dial)
        contents, rule = self._contents, self._contents.manifest.rule
        request = read_request(contents, items, scores, catalog, exclude)
        if not len(request.order):
            return [], np.empty(0)
        self._recent.add(request.first(contents.checked_depth))
        candidates = request.first(rule.depth and max(rule.depth, n or 0))
        values = rule.values(contents.with_unknown, candidates, dial)[0]
        best = (-values).argsort(kind="stable")[:n]
        return request.items_at(best), rule.shown(values[best])

    def live(
        self,
        *,
        half_life: int = 100_000,
        items: TableLike | None = None,
        by: ColumnName | None = None,
        quota: QuotaLike | None = None,
        max_per_list: int | None = None,
    ) -> LivePolicy:
        """Return an object with this policy's `rerank`, which counts what it serves.

        Args:
            half_life: After so many more requests, a slot counts half.
            items: A table of items, for `by`.
            by: Its column of sellers, artists or genres, for `quota` and `max_per_list`.
            quota: Each group's floor and cap, as `recommend` takes them. Shares approach them as
                requests add up.
            max_per_list: The most items of one group in a list.
        """
        check_count("half_life", half_life)
        ids = self._contents.ids
        if items is not None:
            items = read_items(items)
            items.check(ids, "the policy")
            ids = union(ids, ids_in(items))
        quotas = read_quotas(ids, items, by, quota, max_per_list)
        return LivePolicy(self._contents, ids, quotas, half_life)

    def check(self, model: ModelLike | None = None, *, log: LogLike | None = None) -> PolicyCheck:
        """Compare today's scores with those that the policy was fitted on.

        Args:
            model: An export, or any recommender. By default, the last 2,000 requests of `rerank`.
            log: The log, to leave out the items that each user has. Only a SPEC needs it.

        Returns:
            Whether the scores have drifted, how, and what to do.
        """
        contents = self._contents
        if model is None:
            return check_requests(contents, self._recent.all(), frozen_only=True)
        scorer = as_model(model)
        if log is not None:
            train = read_interactions(log)
        elif isinstance(scorer, str):
            raise InputError(f"{scorer} must be fitted first. Give the log with {option('log')}.")
        else:
            scorer = best_reading(scorer, contents.ids)
            nothing = csr_array((len(scorer.user_ids), len(scorer.item_ids)), dtype=np.float32)
            train = Interactions(scorer.user_ids, scorer.item_ids, nothing)
        scorer = as_scorer(train, scorer, seed=contents.manifest.provenance.seed or 0)
        repeats = bool(contents.manifest.provenance.settings.get("repeats"))
        ranker = Ranker(train, scorer, n=contents.manifest.n, repeats=repeats)
        inputs = ({} if log is None else {"log": train.source}) | input_sources(recs=scorer)
        origin = provenance(inputs, seed=None, model=scorer.name)
        requests = requests_of(contents, ranker)
        return check_requests(contents, requests, origin, may_hold_seen=log is None)

    def refit(
        self,
        log: LogLike,
        model: ModelLike,
        *,
        items: TableLike | None = None,
        catalog: IdsLike | None = None,
        exclude: ExcludeLike | None = None,
        seed: int = 0,
    ) -> "Policy":
        """Fit the policy again to today's scores, at the same strength. It needs no test data.

        Args:
            log: Today's log.
            model: Today's recommender: an export, a SPEC or a scorer.
            items: The table of items, if the policy evens out one of its columns.
            catalog: The only items that may be shown.
            exclude: Items, or user and item pairs, that may not be shown.
            seed: The seed of a SPEC's model.
        """
        manifest, train = self._contents.manifest, read_interactions(log)
        scorer, allowed = as_scorer(train, model, seed=seed), read_allowed(train, catalog, exclude)
        settings = manifest.provenance.settings
        repeats = bool(settings.get("repeats"))
        ranker = Ranker(train, scorer, n=manifest.n, repeats=repeats, allowed=allowed)
        inputs = {"log": train.source} | input_sources(recs=scorer) | allowed.sources
        changed = {"model": model if is_spec(model) else None, "refitted": True}
        origin = provenance(inputs, seed=seed, **settings | changed)
        return Policy(refit_contents(self._contents, ranker, origin, items))

    def with_new_price(self, price: Literal["lowest", "median", "highest"]) -> "Policy":
        """Return the policy with another price for the items that it does not know.

        Args:
            price: "lowest" promotes new items as much as any, and "highest" holds them back as it
                does the hits. A policy starts with "median".
        """
        check_choice("price", price, _NEW_PRICES)
        manifest, table = self._contents.manifest, self._contents.table
        rule = manifest.rule.with_new_price(table, _NEW_PRICES[price])
        return Policy(replace(self._contents, manifest=manifest.model_copy(update={"rule": rule})))

    def sql(self, dialect: Dialect = "duckdb") -> str:
        """Return the query that applies the policy. DuckDB, SQLite and PostgreSQL share one."""
        return self._contents.manifest.sql(dialect)

    def write(self, folder: PathLike) -> None:
        """Write policy.csv, policy.sql and policy.json into a folder: all three, or none."""
        write_folder(self._contents, Path(folder))

    def _ships(self) -> bool:
        return True

    def _fit(self, evidence: Evidence) -> Rule:
        contents, rule = self._contents, self._contents.manifest.rule
        names = "the policy", "the recommender"
        found, notes = match(contents.ids, evidence.item_ids, noun="item", names=names)
        new = int((found < 0).sum())
        for column, default in list(rule.defaults().items())[: bool(new)]:
            notes.append(
                f"The policy does not know {counted(new, 'item')}, and gives each the default "
                f"{column} of {default:.4g}."
            )
        for note in notes:
            note_once(evidence, note)
        return rule.fitted({name: contents.with_unknown[name][found] for name in rule.defaults()})


def read_policy(folder: PathLike) -> Policy:
    """Open the policy that `tune` or `Policy.write` wrote.

    Args:
        folder: The folder that holds policy.json and policy.csv.

    Returns:
        The policy, which is a fix for `recommend` and can rank single requests.

    Example:
        >>> tuning = oc.tune("train.csv", "top200.csv", test="test.csv", families="prices")
        >>> tuning.policy.write("policy")
        >>> oc.read_policy("policy").rerank(["a", "b", "a"], [0.4, 0.7, 0.9])[0]
        ['a', 'b']
    """
    return Policy(read_folder(Path(folder)))


def as_policy(
    fix: Fix | None, ranker: Ranker, provenance: Provenance, *, live: Fix | None = None
) -> Policy | None:
    """Fit a fix, and another for live serving. Return None if it is batch only or does nothing."""
    if isinstance(fix, Policy):
        return fix
    contents = fit_contents(fix, live, ranker, provenance)
    return Policy(contents) if contents else None


def manifest_of(policy: Policy) -> Manifest:
    """Return all of a policy but its table."""
    return policy._contents.manifest


def dialed(policy: Policy, dial: float) -> Policy:
    """Return a policy's frozen rule at a share of its strength."""
    manifest, table = policy._contents.manifest, policy._contents.table
    rule, changed = manifest.rule.dialed(table, dial)
    manifest = manifest.model_copy(update={"rule": rule})
    return Policy(Contents(manifest, policy._contents.ids, {**table, **changed}))


def live_top(
    policy: Policy,
    ranker: Ranker,
    rows: NDArray[np.intp] | None = None,
    quotas: Quotas | None = None,
    dials: NDArray[np.float64] | None = None,
) -> Top:
    """Return the lists that live serving gives some users, or all. `dials` follows `rows`."""
    rows = np.arange(len(ranker.user_ids)) if rows is None else rows
    dials = np.ones(len(rows)) if dials is None else dials
    return serve_in_turn(policy._contents, ranker, rows, quotas, dials)


def check_ranker(policy: Policy, ranker: Ranker, *, live: bool) -> PolicyCheck | None:
    """Check a policy against the candidates that it is about to rank, if it can be checked."""
    requests = requests_of(policy._contents, ranker)
    if not can_check(manifest_of(policy)) or (requests.items < 0).all():
        return None
    return check_requests(policy._contents, requests, frozen_only=not live)

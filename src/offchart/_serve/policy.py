"""A fitted fix as a few numbers for each item, to apply to other users and on other days.

Loading a policy and ranking a request import no compiler, database or chart library. Whatever
needs one is imported by the method that uses it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import check_choice, check_count
from offchart._base.files import PathLike
from offchart._base.reading import Reading
from offchart._base.words import counted
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.ids import id_text, match
from offchart._fixes.protocol import Evidence, Fix, note_once
from offchart._fixes.rule import LiveRule, PlainRule, Rule
from offchart._serve.folder import read_folder, write_folder
from offchart._serve.manifest import Contents
from offchart._serve.query import Dialect, query
from offchart._serve.recent import Recent
from offchart._serve.request import Item, best_places, check_settings, read_request

if TYPE_CHECKING:
    from offchart._models.protocol import ModelLike
    from offchart._ranking.allowed import ExcludeLike, IdsLike
    from offchart._ranking.quotas import QuotaLike
    from offchart._serve.live import LivePolicy
    from offchart._serve.result import PolicyCheck

_NEW_PRICES = {"lowest": 0.0, "median": 0.5, "highest": 1.0}


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Fix):
    """A fitted fix to store and serve. `tune` chooses one, and `read_policy` opens one.

    Attributes:
        contents: What its folder holds.
        notes: What was assumed or skipped when it was fitted again.
    """

    name: ClassVar[str] = "policy"
    contents: Contents
    notes: tuple[str, ...] = ()
    _recent: Recent = field(default_factory=Recent, init=False)

    # A fix compares by its fields, and a table of numbers is no setting.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __str__(self) -> str:
        return self.contents.manifest.fix

    def __repr__(self) -> str:
        return f"Policy({str(self)!r}, {counted(self.contents.manifest.items, 'item')})"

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

        A request that is unlike those that the policy was fitted on keeps its order, under the
        business rules, and `check` counts it.

        Args:
            items: The candidates' ids, in any order. Of two equal scores the earlier wins. Of an
                id that is given twice, the best score counts.
            scores: Their scores, from the recommender that the policy was fitted to.
            n: How many to return. By default, the length that the policy was tuned for.
            dial: This user's share of the policy's strength, from 0 to 1.
            catalog: The only ids that may be shown. A set is quickest.
            exclude: Ids that may not be shown, such as those that this user has.

        Returns:
            The items, best first, and their new scores.
        """
        check_settings(n, dial)
        manifest = self.contents.manifest
        rule, business_rules = manifest.rule, manifest.business_rules
        request = read_request(self.contents, items, scores, catalog, exclude)
        if request is None:
            return [], np.empty(0)
        n = n or (None if business_rules.ranks_all else manifest.n)
        candidates = request.candidates.first(rule.depth and max(rule.depth, n or 0))
        values, plain = (rule if dial == 1 else rule.changed(dial=dial)).new_scores(candidates)
        is_plain, guard = bool(plain[0]), rule.guard if dial else None
        if self._recent.add(request, self.contents, guard, outside=is_plain):
            values, is_plain = candidates.scores, True
        best = best_places(values[0], request.rows, business_rules, n, plain=is_plain)
        return request.items_at(best), rule.shown(values.take(best))

    def live(
        self,
        *,
        half_life: int = 100_000,
        items: TableLike | None = None,
        by: ColumnName | None = None,
        quota: "QuotaLike | None" = None,
        max_per_list: int | None = None,
    ) -> "LivePolicy":
        """Return an object with this policy's `rerank`, which counts what it serves.

        Args:
            half_life: After so many more requests, a slot counts half.
            items: Today's table of items, in place of the groups that the policy holds.
            by: Its column of sellers, artists or genres, for the next two.
            quota: Each group's floor and cap, as `recommend` takes them, in place of the policy's.
                Shares approach them as requests add up.
            max_per_list: The most items of one group in a list, in place of the policy's.
        """
        from offchart._data.inputs.items import read_items
        from offchart._serve.fitting import todays_quotas
        from offchart._serve.live import LivePolicy

        check_count("half_life", half_life)
        table = None if items is None else read_items(items)
        quotas = todays_quotas(self.contents, table, by, quota, max_per_list)
        return LivePolicy(self.contents, quotas, half_life)

    def check(
        self,
        model: "ModelLike | None" = None,
        *,
        log: LogLike | None = None,
        small_batch: bool = False,
        reading: Reading | None = None,
    ) -> "PolicyCheck":
        """Compare today's scores with those that the policy was fitted on.

        Args:
            model: An export, or any recommender. By default, the last 2,000 requests of `rerank`.
            log: The log, for the policy's age and to leave out the items that each user has. A
                SPEC needs it.
            small_batch: The export is meant to have far fewer users than the policy was tuned on.
            reading: How to read the log.

        Returns:
            Whether the scores have drifted, how, and what to do.
        """
        from offchart._serve.batch import check_model
        from offchart._serve.drift import check_stream

        if model is None:
            return check_stream(self.contents, self._recent, live=False)
        return check_model(self.contents, model, log, reading, small_batch=small_batch)

    def refit(
        self,
        log: LogLike,
        model: "ModelLike",
        *,
        items: TableLike | None = None,
        catalog: "IdsLike | None" = None,
        exclude: "ExcludeLike | None" = None,
        small_batch: bool = False,
        force: bool = False,
        seed: int = 0,
        reading: Reading | None = None,
    ) -> "Policy":
        """Fit the policy again to today's scores, at the same strength. It needs no test data.

        It raises `WithheldError` for another model's scores, for an export that is cut short, and
        for a policy whose cost was measured too long ago.

        Args:
            log: Today's log.
            model: Today's recommender: an export, a SPEC or a scorer.
            items: Today's table of items, which a policy that evens out one of its columns needs.
            catalog: The only items that may be shown. The others are fitted as if they could be.
            exclude: Items, or user and item pairs, that may not be shown.
            small_batch: The export is meant to have far fewer users than the policy was tuned on.
            force: Fit it whatever the check says.
            seed: The seed of a SPEC's model.
            reading: How to read the log.
        """
        from offchart._data.dataset import read_data
        from offchart._ranking.business import read_rules
        from offchart._serve.batch import Overrides, refit

        data = read_data(log, items=items, reading=reading)
        rules = read_rules(data, catalog=catalog, exclude=exclude)
        return Policy(
            *refit(self.contents, data, model, rules, Overrides(force, small_batch), seed)
        )

    def arm(self, user: object) -> Literal["plain", "fix"]:
        """Return a user's group under a policy of `run`. Serve a "plain" one with `dial=0`."""
        arms = self.contents.manifest.arms
        if arms is None:
            return "fix"
        return (
            "fix"
            if arms.fix_lots[0] <= arms.lot_of(id_text(user) or "") < arms.fix_lots[1]
            else "plain"
        )

    def with_new_price(self, price: Literal["lowest", "median", "highest"]) -> "Policy":
        """Return the policy with another price for the items that it does not know.

        Args:
            price: "lowest" promotes new items as much as any, and "highest" holds them back as it
                does the hits. A policy starts with "median".
        """
        check_choice("price", price, _NEW_PRICES)
        rule = self.contents.manifest.rule.with_new_price(_NEW_PRICES[price])
        return Policy(self.contents.changed(rule=rule))

    def sql(self, dialect: Dialect = "duckdb") -> str:
        """Return the query that applies the policy. DuckDB, SQLite and PostgreSQL share one."""
        return query(self.contents.manifest, dialect)

    def write(self, folder: PathLike) -> None:
        """Write policy.csv, policy.sql and policy.json into a folder: all three, or none."""
        write_folder(self.contents, Path(folder))

    @property
    def ships(self) -> bool:
        return True

    def fit(self, evidence: Evidence) -> Rule | None:
        rule = self.contents.manifest.rule
        return None if isinstance(rule, PlainRule) else rule.for_items(self._rows_of(evidence))

    def fit_live(self, evidence: Evidence) -> LiveRule | None:
        rule = self.contents.manifest.live
        return rule and rule.for_items(self._rows_of(evidence))

    def _rows_of(self, evidence: Evidence) -> NDArray[np.int32]:
        names = "the policy", "the recommender"
        found, notes = match(self.contents.ids, evidence.item_ids, noun="item", names=names)
        rows = self.contents.rule_rows(found)
        if new := int((rows == self.contents.manifest.items).sum()):
            notes.append(
                f"The policy does not know {counted(new, 'item')}, which get its defaults."
            )
        for note in notes:
            note_once(evidence, note)
        return rows


def read_policy(folder: PathLike) -> Policy:
    """Open the policy that `tune`, `run` or `Policy.write` wrote.

    Args:
        folder: The folder that holds policy.json and policy.csv.

    Returns:
        The policy, which is a fix for `recommend` and can rank single requests.

    Example:
        >>> tuning = oc.tune("train.csv", "top200.csv", test="test.csv", families="chance")
        >>> tuning.policy.write("policy")
        >>> oc.read_policy("policy").rerank(["a", "b", "a"], [0.4, 0.7, 0.9])[0]
        ['a', 'b']
    """
    return Policy(read_folder(Path(folder)))

"""Run an audit, one recommender at a time, so that only one model is in memory."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import NamedTuple

from offchart._audit.comparison import Comparison, Judged, compare, separate_arms
from offchart._audit.first_look import FirstLook, first_look
from offchart._audit.k_range import NeighborhoodSize, choose_range, k_range
from offchart._audit.lineup import PASSES_WITH_EXPERIMENTS, Lineup
from offchart._audit.result import TOPICS, AuditedRecommender
from offchart._audit.run import Run, evaluate_with_rescorings
from offchart._base.notes import remark, text_of
from offchart._base.words import counted, free_name, sample
from offchart._data.arguments import ColumnName
from offchart._data.inputs.groups import group_items
from offchart._data.inputs.items import ItemTable
from offchart._data.interactions import Interactions, PopularityBy
from offchart._data.neighbors import Neighbors
from offchart._evaluate.held_out import check_test, hold_out
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import Popularity
from offchart._evaluate.neighborhoods import NeighborhoodBias, bias_notes
from offchart._evaluate.records import measure
from offchart._evaluate.tastes import Tastes
from offchart._models.fitted import FittedModel
from offchart._models.forecast import announce
from offchart._models.models import Models
from offchart._network.api import measure_networks
from offchart._network.result import Network
from offchart._ranking.allowed import Allowed
from offchart._ranking.ranker import Ranker
from offchart._report.details import Details
from offchart._report.outcomes import outcome_details

_NETWORK_K = 20
_TOPICS = {key: import_module(f"offchart._audit.topics.{key}").measure for key in TOPICS}

_NO_ACCURACY = (
    "Precision, recall and nDCG need --test. Recommenders that were fitted elsewhere may have seen "
    "any row of the log, so they are judged on all of it, for exposure only."
)


class Inputs(NamedTuple):
    """What `audit` has read. `popularity` is the long tail of the whole log."""

    log: Interactions
    test: Interactions | None
    popularity: Popularity
    allowed: Allowed
    table: ItemTable | None
    networks: Mapping[str, Neighbors]


class Settings(NamedTuple):
    """The options of `audit`, which explains them."""

    n: int
    seed: int
    popularity_by: PopularityBy
    repeats: bool
    covered_users: bool
    experiments: bool
    k_range: bool
    by: ColumnName | None
    max_k: int | None


class Auditor:
    """Audits recommenders and networks against one log, and gathers records and notes."""

    def __init__(self, inputs: Inputs, lineup: Lineup, settings: Settings) -> None:
        self._inputs, self._lineup, self._settings = inputs, lineup, settings
        self.notes = check_test(inputs.log, inputs.test) if inputs.test else []
        self._judge, self._judge_of_specs = self._make_judges()
        ids, table = self._judge.popularity.ids, inputs.table
        self.grouping = None if settings.by is None else group_items(table, settings.by, ids)
        self.naming_notes = (
            table.check(inputs.log.item_ids, inputs.log.source.name) if table else []
        )
        self.names = table.names_for(ids) if table else ids
        self._arms = self._find_arms()
        self._tastes: dict[Judge, Tastes] = {}
        self._graphs: dict[str, Neighbors] = {}
        self.judged: dict[str, Judged] = {}
        self.recommenders: list[AuditedRecommender] = []
        self.comparisons: list[Comparison] = []
        self.networks: list[Network] = []
        self.sizes: tuple[NeighborhoodSize, ...] = ()
        self.biases: tuple[NeighborhoodBias, ...] = ()
        self.first_look: FirstLook | None = None

    def run(self) -> None:
        """Audit the networks, the range of K and the recommenders."""
        settings, lineup = self._settings, self._lineup
        models = Models(self._judge_of_specs.train, settings.seed)
        # A mistyped SPEC or a foreign network is refused before any model is fitted.
        fits = {name: models.parse(spec) for name, spec in lineup.specs.items()}
        train = self._judge_of_specs.train
        ranges, notes = choose_range(train, settings.max_k) if settings.k_range else ({}, [])
        self.notes += notes
        passes = PASSES_WITH_EXPERIMENTS if settings.experiments else 1
        announce("This audit", models.plan(fits.values(), passes=passes, ranges=ranges))
        for name, graph in self._inputs.networks.items():
            self.notes += self._audit_network(name, graph)
        if settings.k_range:
            self.sizes, self.biases = k_range(
                self._judge_of_specs, models, ranges, repeats=settings.repeats
            )
            self.notes += bias_notes(self.biases)
        for name in lineup.models:
            scorer = fits[name]() if name in fits else lineup.fitted[name]
            notes = self._audit_scorer(name, scorer)
            self.notes += map(text_of, notes) if lineup.is_default else notes
            if settings.experiments and scorer.knn and scorer.knn.of == "items":
                graph = scorer.knn.graph.top(_NETWORK_K)
                graph = graph.inverted() if scorer.knn.inverted else graph
                self.notes += map(text_of, self._audit_network(name, graph))

    def details(self) -> Details:
        """Return the tables of items, groups and users."""
        return outcome_details(
            self._judge if self._lineup.fitted else self._judge_of_specs,
            {name: each.outcome for name, each in self.judged.items()},
            names=self.names if self._inputs.table else None,
            grouping=self.grouping,
            neighbors={f"Similar items: {name}": each for name, each in self._graphs.items()},
        )

    def _make_judges(self) -> tuple[Judge, Judge]:
        """Return the judge of recommenders that come fitted, and that of those fitted here."""
        inputs, settings = self._inputs, self._settings
        judge_on = partial(
            Judge,
            n=settings.n,
            popularity=inputs.popularity,
            popularity_by=settings.popularity_by,
            allowed=inputs.allowed,
        )
        judge = judge_on(inputs.log, inputs.test)
        if inputs.test is None and self._lineup.fitted:
            self.notes.append(_NO_ACCURACY)
        if inputs.test or not (self._lineup.specs or settings.k_range):
            return judge, judge
        train, test, notes = hold_out(inputs.log, settings.seed)
        self.notes += notes
        return judge, judge_on(train, test)

    def _judge_of(self, name: str) -> Judge:
        return self._judge if name in self._lineup.fitted else self._judge_of_specs

    def _find_arms(self) -> list[str]:
        users = self._judge.user_ids
        fitted = self._lineup.fitted.items()
        arms = separate_arms({name: each.user_ids.find(users) >= 0 for name, each in fitted})
        if arms:
            self.notes.append(
                f"The lists of {sample(arms, len(arms))} are for different users, as in the arms "
                "of an A/B test. Each is judged on its own users, and a larger group shows more "
                "items. To compare arms, give the log of what was shown to `offchart monitor`."
            )
        return arms

    def _audit_scorer(self, name: str, scorer: FittedModel) -> list[str]:
        """Measure one recommender, and return the notes on it."""
        whole, settings = self._judge_of(name), self._settings
        ranker = Ranker(
            whole.train, scorer, n=whole.n, repeats=settings.repeats, allowed=whole.allowed
        )
        judge, remarks = self._narrowed(name, whole, ranker)
        outcome, rescored, missing = evaluate_with_rescorings(
            judge, ranker, rescore=settings.experiments
        )
        covered = judge.rows_in(ranker.user_ids) >= 0
        self.judged[name] = Judged(name, outcome, covered, settings.seed)
        remarks = [*outcome.remarks(), *remarks, *self._compare_with_baseline(name), *missing]
        if whole not in self._tastes:
            self._tastes[whole] = Tastes(whole)
        tastes = self._tastes[whole]
        run = Run(name, ranker, outcome, rescored, self.names, self.grouping, tastes, remarks)
        topics = {key: measure_topic(run) for key, measure_topic in _TOPICS.items()}
        self.recommenders.append(AuditedRecommender(**dict(measure(name, outcome)), **topics))
        if name == self._lineup.focus:
            self.first_look = first_look(run, seed=settings.seed)
        return [*ranker.notes, *([remark(" ".join(remarks), name)] if remarks else [])]

    def _narrowed(self, name: str, judge: Judge, ranker: Ranker) -> tuple[Judge, list[str]]:
        """Return the judge of only the users that a recommender covers, where that applies."""
        covered = judge.rows_in(ranker.user_ids) >= 0
        if covered.all():
            return judge, []
        if self._settings.covered_users or name in self._arms:
            users = f"{covered.sum():,} of {counted(len(covered), 'user')}"
            return judge.only(covered), [f"Judged on the {users} that it covers."]
        hint = "If it is for a sample of users, judge it on those with --covered-users."
        only_new_users = (judge.train_rows[~covered] < 0).all()
        return judge, [hint] if ranker.scorer.export and not only_new_users else []

    def _compare_with_baseline(self, name: str) -> list[str]:
        """Compare a recommender with its baseline: by default, the first that has its judge."""
        first = next(each for each in self.judged if self._judge_of(each) is self._judge_of(name))
        baseline = self._lineup.baselines.get(name, first)
        if baseline is None or baseline == name:
            return []
        comparison = compare(self.judged[baseline], self.judged[name])
        if comparison is None:
            return [f"It shares too few users with {baseline} to be compared."]
        self.comparisons.append(comparison)
        return []

    def _audit_network(self, name: str, graph: Neighbors) -> list[str]:
        """Measure one network, and return the notes on it."""
        name = free_name(name, self._graphs)
        self._graphs[name] = graph
        records, notes = measure_networks(
            {name: graph},
            self._inputs.popularity,
            self._inputs.table,
            popularity_name=self._inputs.log.source.name,
            seed=self._settings.seed,
        )
        self.networks += records
        return [*graph.notes, *notes]

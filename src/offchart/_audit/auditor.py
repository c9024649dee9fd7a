"""Run an audit, one recommender at a time, so that only one model is in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from offchart._audit.comparison import Choice, Judged, choose, separate_arms
from offchart._audit.first_look import FirstLook, first_look
from offchart._audit.k_range import NeighborhoodSize, choose_range, k_range
from offchart._audit.lineup import DEFAULT_FOCUS, PASSES_WITH_EXPERIMENTS, Lineup
from offchart._audit.recommender import AuditedRecommender, Breakdowns, audit_recommender
from offchart._audit.seeds import OverSeeds, further_splits, over_seeds
from offchart._base.errors import option
from offchart._base.notes import is_warning, remark, text_of, track, warning
from offchart._base.words import counted, free_name, sample
from offchart._data.arguments import ColumnName
from offchart._data.dataset import Data
from offchart._data.holdout import SplitBy, method_for
from offchart._data.inputs.groups import group_items
from offchart._data.interactions import Interactions, PopularityBy, popularity
from offchart._data.neighbors import Neighbors
from offchart._evaluate.held_out import check_test, hold_out
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.neighborhoods import NeighborhoodBias, bias_notes
from offchart._evaluate.outcome import evaluate
from offchart._evaluate.records import Recommender, measure
from offchart._evaluate.tastes import Tastes
from offchart._models.fitted import FittedModel
from offchart._models.forecast import announce
from offchart._models.models import Models
from offchart._network.api import measure_networks
from offchart._network.result import Network
from offchart._ranking.business import BusinessRules
from offchart._ranking.ranker import Ranker
from offchart._report.details import Details
from offchart._report.outcomes import outcome_details
from offchart._sweep.api import NO_ACCURACY, leak_warning
from offchart._sweep.result import Split

_NETWORK_K = 20
_FEW_RETURNING = 0.05


class AuditSettings(NamedTuple):
    """The options of `audit`, which explains them."""

    seed: int
    seeds: int
    split_by: SplitBy | None
    popularity_by: PopularityBy
    covered_users: bool
    experiments: bool
    k_range: bool
    by: ColumnName | None
    max_k: int | None


class Auditor:
    """Audits recommenders and networks against one log, and gathers records and notes.

    Attributes:
        popularity: The long tail of the whole log.
        names: The name of each item of the whole log, and of each new one.
    """

    def __init__(
        self,
        data: Data,
        rules: BusinessRules,
        lineup: Lineup,
        networks: Mapping[str, Neighbors],
        settings: AuditSettings,
    ) -> None:
        self._data, self._rules, self._lineup, self._settings = data, rules, lineup, settings
        log, test = data.log, data.test
        self.popularity = rank_items(log.item_ids, popularity(log, settings.popularity_by))
        self.notes, self._networks = [*self.popularity.notes], networks
        # Given networks may have seen any row of the log, so only a given test set can judge them.
        self._judge_of_networks = self._judge_on(log, test) if networks and test else None
        if networks and test and lineup.is_default and _has_new_users_only(log, test):
            # New visits can judge links, but have no lists, so the models get a split of the log.
            text = "Its visits are new, so it tests the networks, and is no test file for models."
            self.notes.append(warning(text, test.source.name))
            test, self._data = None, replace(data, test=None)
        self.notes += check_test(log, test, repeats=rules.repeats) if test else ()
        self.split: Split | None = "given" if test else None
        # Recommenders that come fitted may have seen any row, so a split is only for the SPECs.
        self._judge = self._judge_of_specs = self._judge_on(log, test)
        if test is None and lineup.fitted:
            self.notes.append(NO_ACCURACY)
        if test is None and (lineup.specs or settings.k_range):
            self.split = method_for(log, settings.split_by)
            train, held_out, notes = hold_out(log, settings.seed, self.split)
            self._judge_of_specs = self._judge_on(train, held_out)
            self.notes += notes
        ids = self._judge.popularity.ids
        self.names = data.items.names_for(ids) if data.items else ids
        self._grouping = None if settings.by is None else group_items(data.items, settings.by, ids)
        self.notes += self._grouping.notes if self._grouping else ()
        self._arms = self._find_arms()
        self._tastes: dict[Judge, Tastes] = {}
        self._graphs: dict[str, Neighbors] = {}
        self.judged: dict[str, Judged] = {}
        self.recommenders: dict[str, AuditedRecommender] = {}
        self.networks: list[Network] = []
        self.sizes: tuple[NeighborhoodSize, ...] = ()
        self.biases: tuple[NeighborhoodBias, ...] = ()
        self.seeds: tuple[OverSeeds, ...] = ()
        self.choice: Choice | None = None
        self.why_no_choice: str | None = None
        self.focus = ""
        self.first_look: FirstLook | None = None

    def run(self) -> None:
        """Audit the networks, the range of K and the recommenders, and reach the verdicts."""
        settings, lineup, train = self._settings, self._lineup, self._judge_of_specs.train
        models = Models(train, settings.seed)
        # A mistyped SPEC or a foreign network is refused before any model is fitted.
        fits = {name: models.parse(spec) for name, spec in lineup.specs.items()}
        ranges, notes = choose_range(train, settings.max_k) if settings.k_range else ({}, [])
        self.notes += notes
        passes = (PASSES_WITH_EXPERIMENTS if settings.experiments else 1) + settings.seeds - 1
        announce("This audit", models.plan(fits.values(), passes=passes, ranges=ranges))
        self.notes += self._audit_networks(self._networks, self._judge_of_networks)
        if settings.k_range:
            self.sizes, self.biases = k_range(
                self._judge_of_specs, models, ranges, repeats=self._rules.repeats
            )
            self.notes += bias_notes(self.biases)
        notes_by_name = {name: self._audit_model(name, fits.get(name)) for name in lineup.models}
        self.notes += [note for name in sorted(notes_by_name) for note in notes_by_name[name]]
        self._choose()
        if self.first_look is None and self._has_first_look(self.focus):
            fit = fits.get(self.focus)
            self._look(self.focus, self._ranker(self.focus, fit))
        if settings.seeds > 1:
            self.seeds = over_seeds([[self.recommenders[name] for name in fits], *self._reruns()])

    def details(self) -> Details:
        """Return the tables of items, groups and users."""
        return outcome_details(
            self._judge if self._lineup.fitted else self._judge_of_specs,
            {name: each.outcome for name, each in self.judged.items()},
            names=self.names if self._data.items else None,
            grouping=self._grouping,
            item_table=self._data.items,
            neighbors={f"Similar items: {name}": each for name, each in self._graphs.items()},
        )

    def _judge_on(self, train: Interactions, test: Interactions | None) -> Judge:
        return Judge(
            train,
            test,
            n=self._rules.n,
            popularity=self.popularity,
            popularity_by=self._settings.popularity_by,
            allowed=self._rules.allowed,
        )

    def _judge_of(self, name: str) -> Judge:
        return self._judge if name in self._lineup.fitted else self._judge_of_specs

    def _ranker(self, name: str, fit: Callable[[], FittedModel] | None) -> Ranker:
        return self._rules.ranker(
            self._judge_of(name).train, fit() if fit else self._lineup.fitted[name]
        )

    def _find_arms(self) -> list[str]:
        users, fitted = self._judge.user_ids, self._lineup.fitted.items()
        arms = separate_arms({name: each.user_ids.find(users) >= 0 for name, each in fitted})
        if arms:
            text = (
                f"The lists of {sample(arms, len(arms))} are for different users, so each is "
                "judged on its own. To compare the arms of an A/B test, use offchart monitor."
            )
            self.notes.append(warning(text))
        return arms

    def _narrowed(self, name: str, judge: Judge, ranker: Ranker) -> Judge:
        """Return the judge of only the users that a recommender covers, where that applies."""
        covered = judge.rows_in(ranker.user_ids) >= 0
        narrow = self._settings.covered_users or name in self._arms
        return judge.only(covered) if narrow and not covered.all() else judge

    def _audit_model(self, name: str, fit: Callable[[], FittedModel] | None) -> list[str]:
        """Measure one recommender and its own network, and return the notes on them."""
        whole, ranker, settings = self._judge_of(name), self._ranker(name, fit), self._settings
        judge = self._narrowed(name, whole, ranker)
        if whole not in self._tastes:
            self._tastes[whole] = Tastes(whole)
        record, plain, remarks = audit_recommender(
            name,
            judge,
            ranker,
            Breakdowns(self.names, self._grouping, self._tastes[whole]),
            experiments=settings.experiments,
            fitted_elsewhere=fit is None,
        )
        covered = judge.rows[judge.rows_in(ranker.user_ids) >= 0]
        self.recommenders[name] = record
        self.judged[name] = Judged(name, plain, covered, settings.seed)
        remarks = [*plain.remarks(), *remarks]
        if judge is not whole:
            users = f"{plain.users:,} of {counted(len(whole.rows), 'user')}"
            remarks.append(f"Judged on the {users} that it covers.")
        elif ranker.scorer.export and len(covered) < plain.users and is_warning(remarks[0]):
            remarks[0] += f" If it is for a sample of users, use {option('covered_users')}."
        # Where the focus is known beforehand, its model need not be fitted a second time.
        is_focus = (
            name == DEFAULT_FOCUS if self._lineup.is_default else len(self._lineup.models) == 1
        )
        if is_focus and self._has_first_look(name):
            self._look(name, ranker)
        if self._lineup.is_default:  # the user chose none of these, so has nothing to mend
            remarks = [text_of(each) for each in remarks]
        notes = [*ranker.notes, *(remark(each, name) for each in remarks)]
        notes += [leak_warning(name, record.leak)] if record.leak else []
        knn = ranker.scorer.knn
        if settings.experiments and knn and knn.of == "items":
            graph = knn.graph.top(_NETWORK_K)
            own = {free_name(name, self._graphs): graph.inverted() if knn.inverted else graph}
            notes += map(text_of, self._audit_networks(own, None))
        return notes

    def _choose(self) -> None:
        """Choose among the recommenders whose accuracy is real, and find the one to open with."""
        records, fitted = self.recommenders.values(), self._lineup.fitted
        contenders = [each.name for each in records if each.precision is not None and not each.leak]
        if len(contenders) > 1:
            found = choose([self.judged[name] for name in contenders])
            self.choice, self.why_no_choice = (
                (None, found) if isinstance(found, str) else (found, None)
            )
        # With no winner, it is the user's own recommender that leans most on hits.
        self.focus = min(
            records,
            key=lambda r: (r.name not in fitted, bool(r.leak), -(r.top_share or 0), r.name),
        ).name
        if self._lineup.is_default:
            self.focus = DEFAULT_FOCUS
        elif self.choice and (self._data.test or not fitted):
            self.focus = self.choice.best

    def _has_first_look(self, name: str) -> bool:
        record = self.recommenders[name]
        return bool(record.trade_offs and record.precision is not None and not record.leak)

    def _look(self, name: str, ranker: Ranker) -> None:
        judge = self.judged[name].outcome.judge
        self.first_look = first_look(name, judge, ranker, seed=self._settings.seed)

    def _reruns(self) -> list[Sequence[Recommender]]:
        """Return the metrics of the SPECs under each seed after the first."""
        settings, log, test = self._settings, self._data.log, self._data.test
        seeds = range(settings.seed, settings.seed + settings.seeds)
        splits = (
            ((log, test) for _ in seeds[1:])
            if test
            else further_splits(log, method_for(log, settings.split_by), seeds)
        )
        runs = track(zip(seeds[1:], splits, strict=True), "Seeds", len(seeds) - 1)
        return [self._rerun(self._judge_on(*split), seed) for seed, split in runs]

    def _rerun(self, judge: Judge, seed: int) -> list[Recommender]:
        models = Models(judge.train, seed)
        fits = {name: models.parse(spec) for name, spec in self._lineup.specs.items()}
        models.plan(fits.values())

        def measured(name: str) -> Recommender:
            ranker = self._rules.ranker(judge.train, fits[name]())
            return measure(name, *evaluate(self._narrowed(name, judge, ranker), ranker))

        return [measured(name) for name in fits]

    def _audit_networks(self, graphs: Mapping[str, Neighbors], judge: Judge | None) -> list[str]:
        """Measure some networks side by side, and return the notes on them."""
        self._graphs |= graphs
        records, notes = measure_networks(
            graphs,
            self.popularity,
            self._data.items,
            popularity_name=self._data.log.source.name,
            judge=judge,
            seed=self._settings.seed,
        )
        self.networks += records
        return sorted([*(note for each in graphs.values() for note in each.notes), *notes])


def _has_new_users_only(log: Interactions, test: Interactions) -> bool:
    return bool((log.user_ids.find(test.user_ids) >= 0).mean() < _FEW_RETURNING)

"""Run an audit, one recommender at a time, so that only one model is in memory."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from offchart._base.notes import Note, as_background
from offchart._base.words import counted, free_name
from offchart._core.interactions import Interactions, PopularityBy
from offchart._core.neighbors import Neighbors
from offchart._evaluate.held_out import check_test, hold_out
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import Popularity
from offchart._evaluate.neighborhoods import NeighborhoodBias, bias_notes
from offchart._evaluate.records import measure
from offchart._evaluate.tastes import Tastes
from offchart._inputs.groups import Grouping
from offchart._inputs.items import ItemTable
from offchart._measure.audit.comparison import PerUser, compare, per_user
from offchart._measure.audit.experiments import k_range, trade_offs
from offchart._measure.audit.gains import item_extremes, lorenz, roll_up
from offchart._measure.audit.result import AuditedRecommender, Comparison, NeighborhoodSize
from offchart._measure.network.api import measure_networks
from offchart._measure.network.result import Network
from offchart._ranking.ranker import Ranker
from offchart._scorers.fitted import as_fitted
from offchart._scorers.models import Models
from offchart._scorers.protocol import Scorer

_NETWORK_K = 20

_NO_ACCURACY = (
    "Precision, recall and nDCG need --test. Recommenders that were fitted elsewhere may have seen "
    "any row of the log, so they are judged on all of it, for exposure only."
)


class Settings(NamedTuple):
    """The options of `audit`, which explains them."""

    n: int
    seed: int
    popularity_by: PopularityBy
    repeats: bool
    covered_users: bool
    experiments: bool
    k_range: bool


class Auditor:
    """Audits recommenders and networks against one log, and gathers records and notes."""

    def __init__(
        self,
        log: Interactions,
        test: Interactions | None,
        popularity: Popularity,
        table: ItemTable | None,
        grouping: Grouping | None,
        settings: Settings,
    ) -> None:
        self._log, self._test, self._popularity = log, test, popularity
        self._table, self._grouping, self._settings = table, grouping, settings
        self._tastes: dict[Judge, Tastes] = {}
        self._baselines: dict[str, PerUser] = {}
        self.names = table.names_for(log.item_ids) if table else log.item_ids
        self.notes = check_test(log, test) if test else []
        self.recommenders: list[AuditedRecommender] = []
        self.comparisons: list[Comparison] = []
        self.networks: list[Network] = []
        self.sizes: tuple[NeighborhoodSize, ...] = ()
        self.biases: tuple[NeighborhoodBias, ...] = ()

    def run(
        self,
        lineup: Mapping[str, Scorer | str],
        graphs: Mapping[str, Neighbors],
        baselines: Mapping[str, str | None] | None,
    ) -> None:
        """Audit scorers, SPECs and networks.

        Args:
            baselines: The earlier recommender that each is compared with. By default, the first
                that has the same judge.
        """
        judge, own_judge = self._judges(lineup)
        models = Models(own_judge.train, self._settings.seed)
        # A mistyped SPEC or a foreign network is refused before any model is fitted.
        fits = {name: models.parse(spec) for name, spec in lineup.items() if isinstance(spec, str)}
        for name, graph in graphs.items():
            self.notes += self._audit_network(name, graph)
        if self._settings.k_range:
            self.sizes, self.biases = k_range(own_judge, models, repeats=self._settings.repeats)
            self.notes += as_background(bias_notes(self.biases))
        judges = {name: own_judge if name in fits else judge for name in lineup}
        firsts = {each: name for name, each in reversed(judges.items())}
        baselines = baselines or {name: firsts[each] for name, each in judges.items()}
        for name, model in lineup.items():
            scorer = fits[name]() if isinstance(model, str) else as_fitted(model)
            self._audit_scorer(name, scorer, judges[name], baselines)
            if self._settings.experiments and scorer.knn and scorer.knn.of == "items":
                graph = scorer.knn.graph.top(_NETWORK_K)
                graph = graph.inverted() if scorer.knn.inverted else graph
                self.notes += as_background(self._audit_network(name, graph))

    def _judges(self, lineup: Mapping[str, Scorer | str]) -> tuple[Judge, Judge]:
        """Return the judge of recommenders that come fitted, and that of those fitted here."""
        n, by = self._settings.n, self._settings.popularity_by
        judge_on = partial(Judge, n=n, popularity=self._popularity, popularity_by=by)
        judge = judge_on(self._log, self._test)
        are_specs = [isinstance(model, str) for model in lineup.values()]
        if self._test is None and not all(are_specs):
            self.notes.append(_NO_ACCURACY)
        if self._test or not (any(are_specs) or self._settings.k_range):
            return judge, judge
        train, test, notes = hold_out(self._log, self._settings.seed)
        self.notes += notes
        return judge, judge_on(train, test)

    def _audit_scorer(
        self, name: str, scorer: Scorer, whole: Judge, baselines: Mapping[str, str | None]
    ) -> None:
        ranker = Ranker(whole.train, scorer, n=whole.n, repeats=self._settings.repeats)
        judge, remarks = self._narrowed(whole, ranker)
        outcome, curves = trade_offs(name, judge, ranker, sweep=self._settings.experiments)
        if name in baselines.values():
            self._baselines[name] = per_user(name, outcome)
        elif baseline := baselines[name]:
            pair = per_user(name, outcome), self._baselines[baseline]
            if comparison := compare(*pair, seed=self._settings.seed):
                self.comparisons.append(comparison)
            else:
                remarks.append(f"It shares too few users with {baseline} to be compared.")
        if whole not in self._tastes:
            self._tastes[whole] = Tastes(whole)
        record = AuditedRecommender(
            **dict(measure(name, outcome)),
            lorenz=lorenz(outcome.slots),
            items=item_extremes(outcome, self.names),
            by=roll_up(self._grouping, outcome) if self._grouping else None,
            user_groups=self._tastes[whole].served(outcome),
            mass_correlation=curves.mass_correlation,
            trade_offs=curves.settings,
        )
        self.recommenders.append(record)
        self.notes += ranker.notes
        if remarks := [*outcome.remarks(), *remarks, *curves.notes]:
            self.notes.append(Note(" ".join(remarks), name))

    def _narrowed(self, judge: Judge, ranker: Ranker) -> tuple[Judge, list[str]]:
        """Return the judge of the users that a recommender covers, where that was asked for."""
        covered = judge.rows_in(ranker.user_ids) >= 0
        if covered.all():
            return judge, []
        if self._settings.covered_users:
            users = f"{covered.sum():,} of {counted(len(covered), 'user')}"
            return judge.only(covered), [f"Judged on the {users} that it covers."]
        hint = "If it is for a sample of users, judge it on those with --covered-users."
        only_new_users = (judge.train_rows[~covered] < 0).all()
        return judge, [hint] if ranker.scorer.export and not only_new_users else []

    def _audit_network(self, name: str, graph: Neighbors) -> list[str]:
        records, notes = measure_networks(
            {free_name(name, [network.name for network in self.networks]): graph},
            self._popularity,
            self._table,
            popularity_name=self._log.source.name,
            seed=self._settings.seed,
        )
        self.networks += records
        return [*graph.notes, *notes]

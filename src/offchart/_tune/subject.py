"""What is tuned: a recommender's lists for users, or a network's links. Each is checked first."""

from typing import NamedTuple

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.reading import Source, for_network
from offchart._data.arguments import TableLike
from offchart._data.dataset import Data
from offchart._data.inputs.api import read_network
from offchart._data.inputs.export import Export
from offchart._data.interactions import Interactions, PopularityBy, has_values, popularity
from offchart._evaluate.budget import Budget
from offchart._evaluate.held_out import check_test, hold_out
from offchart._evaluate.judge import Judge
from offchart._evaluate.leaks import find_leak
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.page_views import PageOutcome
from offchart._launch.launcher import Launcher
from offchart._models.api import as_model, as_scorer
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._network.accuracy import judge_of, leak_in
from offchart._ranking.business import BusinessRules
from offchart._ranking.pages import page_ranker
from offchart._ranking.ranker import Ranker

# An export should be this many times as deep as a list.
_DEEP = 20


class Subject(NamedTuple):
    """A recommender or a network, with the judge of its lists.

    Attributes:
        test: The whole test set, of which the judge has only what may be shown.
        spec: The SPEC, where it is a built-in model.
    """

    judge: Judge
    ranker: Ranker
    test: Interactions
    spec: str | None
    sources: dict[str, Source]
    notes: list[str]

    def leaks(self, plain: Outcome) -> list[str]:
        """Return the signs that it has seen the test data."""
        if self.spec:
            return []
        scorer = self.ranker.scorer
        sign = (
            leak_in(scorer, plain) if isinstance(plain, PageOutcome) else find_leak(scorer, plain)
        )
        name = scorer.export.source.name if scorer.export else "The recommender"
        return [f"{name} seems to have seen the test data. {sign}"] if sign else []


def recommender(
    data: Data,
    model: ModelLike,
    rules: BusinessRules,
    launcher: Launcher | None,
    budget: Budget,
    by: PopularityBy,
    seed: int,
) -> Subject:
    """Return a model or an export. With no test set, a SPEC is fitted on a part of the log."""
    model = as_model(model, data.reading)
    spec = model if isinstance(model, str) else None
    if data.test is not None:
        train, test = data.log, data.test
        notes = check_test(train, test, repeats=rules.repeats)
    elif spec:
        train, test, notes = hold_out(data.log, seed)
    else:
        raise _needs_test("recommender", " Or schedule offchart run, which needs no split.")
    if budget.metric == "value" and not has_values(test):
        raise InputError(
            f"A budget in value needs a column such as revenue, and none of {test.source.name} was "
            f"taken for it. Name one with {option('value_col')}."
        )
    judge = _judge(data, train, test, rules, by)
    ranker = (launcher.held_back(rules) if launcher else rules).ranker(
        train, as_scorer(train, model, seed=seed)
    )
    return _checked(Subject(judge, ranker, test, spec, input_sources(recs=model), notes))


def network(
    data: Data, edges: TableLike, rules: BusinessRules, budget: Budget, by: PopularityBy
) -> Subject:
    """Return a network of similar items."""
    if data.test is None:
        raise _needs_test("network", "")
    if budget.metric != "precision":
        raise InputError(f"The budget of a network is in precision. Leave out {option('metric')}.")
    judge = _judge(data, data.log, data.test, rules, by)
    _, notes = judge_of(data, judge.popularity, "items")
    graph = read_network(edges, reading=for_network(data.reading))
    ranker = page_ranker(data.log, graph, rules)
    return _checked(Subject(judge, ranker, data.test, None, {"network": graph.source}, notes))


def check_depth(export: Export, n: int, each: str = "user") -> list[str]:
    """Refuse an export that leaves a fix nothing to choose from, and warn of one with little."""
    name, advice = (
        export.source.name,
        f"Export each {each}'s top {_DEEP * n:,} or more, with scores.",
    )
    if export.longest <= n:
        raise InputError(
            f"{name} is too shallow to re-rank: it holds each {each}'s top {export.longest:,}, and "
            f"the lists take {n:,}. {advice}"
        )
    # A rare item has few neighbours, however deep a network is.
    depth = export.depth if each == "user" else export.longest
    text = f"with each {each}'s top {depth:,}, no fix can reach far into the catalogue."
    return [warning(f"{name} is shallow: {text} {advice}")] * (depth < _DEEP * n // 2)


def _checked(subject: Subject) -> Subject:
    ranker = subject.ranker
    if len(subject.test.user_ids) < 2 or len(ranker.user_ids) < 2:
        raise InputError("tune needs at least 2 test users: some to choose, and some to check.")
    if export := ranker.scorer.export:
        subject.notes.extend(
            check_depth(export, ranker.n, "user" if ranker.views is None else "item")
        )
    return subject


def _judge(
    data: Data, train: Interactions, test: Interactions, rules: BusinessRules, by: PopularityBy
) -> Judge:
    # As in `audit`, head, mid and tail are those of the whole log.
    ranked = rank_items(data.log.item_ids, popularity(data.log, by))
    return Judge(train, test, n=rules.n, popularity=ranked, popularity_by=by, allowed=rules.allowed)


def _needs_test(noun: str, otherwise: str) -> InputError:
    return InputError(
        f"tune needs {option('test')}: interactions that this {noun} never saw. Any part of the "
        "log would flatter it. Split the log with offchart split, train on the first part, and "
        f"give the second.{otherwise}"
    )

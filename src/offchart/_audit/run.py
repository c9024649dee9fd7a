"""One recommender's lists, plain and re-scored, from one pass over its scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from offchart._base.errors import InputError
from offchart._data.inputs.groups import Grouping
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.tastes import Tastes
from offchart._fixes.bayes import Bayes, check_signs
from offchart._fixes.novelty import Novelty
from offchart._fixes.protocol import Fix
from offchart._ranking.ranker import Ranker

_STRENGTHS = [step / 10 for step in range(11)]

# The settings of each family of fixes, from the weakest up.
Families = dict[str, list[tuple[Fix, Outcome]]]


@dataclass(frozen=True)
class Run:
    """All that the topics of an audit know of one recommender.

    Attributes:
        outcome: That of the plain lists, which it has kept.
        rescored: The outcomes under the two re-scorings of Vargas & Castells (2014).
        names: The name of each item of the log.
        remarks: Sentences for the note on this recommender. A topic may add its own.
    """

    name: str
    ranker: Ranker
    outcome: Outcome
    rescored: Families
    names: Sequence[str]
    grouping: Grouping | None
    tastes: Tastes
    remarks: list[str]


def evaluate_with_rescorings(
    judge: Judge, ranker: Ranker, *, rescore: bool
) -> tuple[Outcome, Families, list[str]]:
    """Return the plain outcome, the re-scored ones if asked for, and why any are missing."""
    families, remarks = _rescorings(ranker) if rescore else ({}, [])
    fixes = [fix for family in families.values() for fix in family]
    outcomes = iter(evaluate(judge, ranker, [None, *fixes], keep_lists=True))
    plain = next(outcomes)
    rescored = {name: [(fix, next(outcomes)) for fix in each] for name, each in families.items()}
    return plain, rescored, remarks


def _rescorings(ranker: Ranker) -> tuple[dict[str, Sequence[Fix]], list[str]]:
    """Return the Bayes and novelty settings that a recommender allows, and why any are missing."""
    scorer = ranker.scorer
    if scorer.first_items:
        return {}, []
    if scorer.export and scorer.export.depth <= ranker.n:
        note = (
            f"No trade-off curves: a top {scorer.export.depth:,} is too shallow to re-rank "
            f"into a top {ranker.n:,}. Export {20 * ranker.n:,} items a user."
        )
        return {}, [note]
    novelty = [Novelty(weight) for weight in _STRENGTHS]
    try:
        check_signs(ranker, Bayes(_STRENGTHS[-1]))
    except InputError as refusal:
        return {"novelty": novelty}, [f"No Bayes curve or mass correlation: {refusal}"]
    return {"bayes": [Bayes(alpha) for alpha in _STRENGTHS], "novelty": novelty}, []

"""The recommenders side by side: which to choose, and every figure."""

from offchart._audit import tables
from offchart._audit.brief import choice_sentence
from offchart._audit.result import Audit
from offchart._audit.tables import RECOMMENDER
from offchart._audit.verdicts import Choice
from offchart._report.document import Column, Figure, Section, Table
from offchart._report.intervals import Estimate, Spot, interval_scatter
from offchart._report.metrics import metric_table

_MORE = (
    *("top_share", "covered_items", "correct_items", "tail_hit_share"),
    *("mean_popularity", "efd", "entropy", "user_coverage"),
)


def choice_section(result: Audit) -> Section:
    """Return the chart of accuracy against bias, and the main table."""
    if result.choice is None:
        title = "Recommenders compared" if len(result.recommenders) > 1 else "The main figures"
        return Section(title, [tables.main(result)])
    parts: list[str | Figure | Table] = [
        f"{choice_sentence(result.choice)} Below, it is {result.choice.best}, in bold.",
        _figure(result.choice),
        tables.main(result),
    ]
    return Section("Which recommender to use", [*parts, *_dominated(result.choice)])


def figures_section(result: Audit) -> Section:
    """Return every pair's differences, and the metrics that the main table leaves out."""
    rows = [(each.name, each) for each in result.recommenders]
    differences = tables.differences(result, ("precision", "recall", "ndcg", "epc"))
    more = metric_table("Reach and novelty", "Recommender", rows, _MORE)
    title = "Every pair, and more figures" if result.pairs else "More figures"
    return Section(title, [*tables.pairs(result), *differences, more], folded=True)


def _figure(choice: Choice) -> Figure:
    # Random lists are so even that they would press the real contenders into a corner.
    shown = [each for each in choice.points if each.name != "random" or len(choice.points) < 3]
    left_out = " Random lists are left out." * (len(shown) < len(choice.points))
    spots = [
        Spot(
            each.name,
            Estimate(each.evenness, *each.evenness_interval),
            Estimate(each.precision, *each.precision_interval),
            beaten=bool(each.dominated_by),
        )
        for each in shown
    ]
    return Figure(
        "accuracy-against-bias",
        "Accuracy against bias",
        "Up is more accurate, and right is less biased. The bars are 95% intervals. A hollow point "
        "is dominated: another is clearly better one way, and as good the other." + left_out,
        interval_scatter(spots, ("Evenness", "Precision"), (".3f", ".3f")),
    )


def _dominated(choice: Choice) -> list[Table]:
    rows = [
        [each.name, " · ".join(each.dominated_by)] for each in choice.points if each.dominated_by
    ]
    columns = [RECOMMENDER, Column("Dominated by", numeric=False)]
    return [Table("No reason to choose these", columns, rows)] if rows else []

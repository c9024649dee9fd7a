"""The sections of an audit's report, from the findings down to the experiments."""

from offchart._base.words import counted
from offchart._evaluate.records import METRICS
from offchart._measure.audit import charts, tables
from offchart._measure.audit.result import Audit, Extremes
from offchart._measure.audit.summary import focus, popularity_noun
from offchart._measure.neighbors.sections import bias_section
from offchart._measure.network.sections import network_sections
from offchart._measure.sweep.sections import trade_off_figures
from offchart._measure.tail.sections import long_tail_section
from offchart._measure.tail.summary import popular_table
from offchart._report.document import Figure, Section


def sections(result: Audit) -> list[Section]:
    found = [
        Section("Requirements", list(tables.requirements(result))),
        _catalogue(result),
        _slots(result),
        _comparison(result),
        _items(result),
        _users(result),
        _trade_offs(result),
        _k_range(result),
        *([bias_section(result.neighborhoods)] if result.neighborhoods else []),
        *network_sections(result.networks),
    ]
    return [section for section in found if section.parts]


def _catalogue(result: Audit) -> Section:
    data, noun = result.data, popularity_noun(result)
    section = long_tail_section(result.long_tail, "Users" if noun == "interactions" else "Volume")
    size = (
        f"The log holds {counted(data.interactions, 'interaction')} between "
        f"{counted(data.users, 'user')} and {counted(data.items, 'item')}."
    )
    text, *parts = section.parts
    return Section(
        section.title, [f"{size} {text}", *parts, popular_table(result.most_popular[:5])]
    )


def _slots(result: Audit) -> Section:
    text = (
        f"Each user's list has {counted(result.n, 'slot')}. A recommender that only mirrored its "
        "users would divide them as the log itself divides."
    )
    parts = Figure(
        "head-mid-tail",
        "Slots that go to head, mid and tail",
        "More head than in the log means that the recommender amplifies hits.",
        charts.parts_chart(result),
    )
    between = "The next chart takes the items one by one. The dashed line is the log itself."
    lorenz = Figure(
        "lorenz",
        "Lorenz curves",
        "The share of slots that the most shown items take. Further right is more even.",
        charts.lorenz_chart(result),
    )
    return Section("Where recommendations go", [text, parts, between, lorenz])


def _comparison(result: Audit) -> Section:
    differences = tables.differences(result, ("precision", "recall", "ndcg", "epc"))
    return Section(
        "Recommenders compared", [tables.main(result), *differences, tables.more(result)]
    )


def _items(result: Audit) -> Section:
    first, noun = focus(result), popularity_noun(result)
    text = (
        f"An item is over-exposed when its share of slots is above its share of the {noun}. The "
        f"charts show the widest gaps under {first.name}. Exposure is not sales."
    )
    items = _gaps(first.items, noun, "items", "items")
    groups = _gaps(first.by, noun, "groups", f"by {first.by.column}") if first.by else []
    extremes, rollups = tables.extremes(result), tables.rollups(result)
    return Section("Who gains and who pays", [text, *items, *extremes, *groups, *rollups])


def _gaps(extremes: Extremes, noun: str, name: str, label: str) -> list[Figure]:
    sides = {"over": extremes.over_exposed, "under": extremes.under_exposed}
    return [
        Figure(
            f"{side}-exposed-{name}",
            f"Most {side}-exposed {label}",
            f"Shown {'more' if side == 'over' else 'less'} than their popularity explains.",
            charts.exposed_chart(exposed, noun),
        )
        for side, exposed in sides.items()
        if exposed
    ]


def _users(result: Audit) -> Section:
    first = focus(result)
    text = (
        "Niche users are the fifth whose items are the least popular, and mainstream users the "
        "fifth whose items are the most."
    )
    figure = Figure(
        "user-mix",
        "What users have, and what they are shown",
        f"Under {first.name}. Lists that follow a group's taste look like its own items.",
        charts.mix_chart(first),
    )
    table = tables.user_groups(result)
    return Section(
        "Niche and mainstream users", [text, figure, *table] if first.user_groups else []
    )


def _trade_offs(result: Audit) -> Section:
    text = (
        "Two remedies of Vargas & Castells need no retraining. Bayes divides each score by how "
        "much the item scores with everyone. Novelty blends the score with the item's rarity. "
        "Each curve runs from no change to full strength. To choose a setting and check it on "
        "other users, run offchart tune."
    )
    curves = [each.trade_offs for each in result.recommenders if each.trade_offs]
    figures = [figure for settings in curves for figure in trade_off_figures(settings)]
    return Section(
        "What re-scoring buys", [text, *figures, *tables.masses(result)] if curves else []
    )


def _k_range(result: Audit) -> Section:
    text = (
        "A standard neighbourhood holds the K nearest; an inverted one holds all who count you "
        "among their K nearest. Here a user with an empty one gets no list, and counts 0."
    )
    figures = [
        Figure(
            f"k-{key}",
            METRICS[key].heading,
            METRICS[key].meaning,
            charts.k_chart(result.k_range, key),
        )
        for key in ("precision", "evenness", "epc", "user_coverage")
    ]
    return Section("Standard against inverted", [text, *figures] if result.k_range else [])

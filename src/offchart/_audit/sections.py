"""The sections of an audit's report, from the findings down to the experiments."""

from offchart._audit import figures, tables
from offchart._audit.result import Audit, given_networks, popularity_noun, recommender
from offchart._base.words import counted
from offchart._evaluate.metrics import METRICS
from offchart._neighbors.summary import bias_section
from offchart._network.sections import network_sections
from offchart._report.document import Section
from offchart._report.gates import move_tables, requirement_tables
from offchart._sweep.sections import trade_off_figures
from offchart._tail.sections import long_tail_section, model_section
from offchart._tail.summary import popular_table


def sections(result: Audit) -> list[Section]:
    found = [
        Section("Requirements", requirement_tables(result.requirements, "Name")),
        Section("Since the baseline", move_tables(result.moves, METRICS, "Recommender")),
        _comparison(result),
        Section("From seed to seed", tables.over_seeds(result)),
        Section(
            "Every pair, and more figures" if result.pairs else "More figures",
            [*tables.every_pair(result), tables.more_metrics(result)],
            folded=True,
        ),
        _slots(result),
        _items(result),
        _groups(result),
        _users(result),
        _trade_offs(result),
        Section("Do scores echo popularity?", tables.mass_correlations(result), folded=True),
        _catalogue(result),
        model_section(result.long_tail),
        _k_range(result),
        bias_section(result.neighborhoods, folded=True) if result.neighborhoods else None,
        *network_sections(result.networks, folded=not given_networks(result)),
    ]
    return [section for section in found if section and section.parts]


def _comparison(result: Audit) -> Section:
    choice, shown = result.choice, [tables.main(result), *tables.against_focus(result)]
    if choice is None:
        title = "Recommenders compared" if len(result.recommenders) > 1 else "The main figures"
        return Section(title, shown)
    figure = figures.accuracy_against_bias(choice)
    return Section("Which recommender to use", [figure, *shown, *tables.dominated(choice)])


def _slots(result: Audit) -> Section:
    text = (
        f"Each user's list has {counted(result.n, 'slot')}. A recommender that only mirrored its "
        "users would divide them as the log itself divides."
    )
    between = "The next chart takes the items one by one. The dashed line is the log itself."
    parts, curves = figures.head_mid_tail(result), figures.lorenz(result)
    return Section("Where recommendations go", [text, parts, between, curves])


def _items(result: Audit) -> Section:
    focus, noun = recommender(result), popularity_noun(result)
    text = (
        f"An item is over-exposed when its share of slots is above its share of the {noun}. "
        "Exposure is not sales."
    )
    gaps = figures.widest_gaps(focus.items, focus.name, "items", noun)
    return Section("Who gains and who pays", [text, *gaps, *tables.extremes(result)])


def _groups(result: Audit) -> Section | None:
    focus = recommender(result)
    if focus.by is None:
        return None
    column = focus.by.column
    gaps = figures.widest_gaps(focus.by, focus.name, f"by {column}", popularity_noun(result))
    text = f"Slots are summed over each {column}."
    return Section(f"Gains and losses by {column}", [text, *gaps, *tables.rollups(result)])


def _users(result: Audit) -> Section | None:
    focus = recommender(result)
    if not any(group.own for group in focus.user_groups):
        return None
    text = (
        "Niche users are the fifth whose items are the least popular, and mainstream users the "
        "fifth whose items are the most."
    )
    figure = figures.user_mix(focus)
    return Section("Niche and mainstream users", [text, figure, *tables.user_groups(result)])


def _trade_offs(result: Audit) -> Section | None:
    curves = [each.trade_offs for each in result.recommenders if each.trade_offs and not each.leak]
    if not curves:
        return None
    text = (
        "Two remedies of Vargas & Castells need no retraining. Bayes divides each score by how "
        "much the item scores with everyone. Novelty blends the score with the item's rarity. "
        "Each curve runs from no change to full strength. To choose a setting and check it on "
        "other users, run offchart tune."
    )
    drawn = [figure for settings in curves for figure in trade_off_figures(settings)]
    return Section("What re-scoring buys", [text, *drawn], folded=True)


def _catalogue(result: Audit) -> Section:
    data, noun = result.data, popularity_noun(result)
    section = long_tail_section(result.long_tail, "Users" if noun == "interactions" else "Volume")
    size = (
        f"The log holds {counted(data.interactions, 'interaction')} between "
        f"{counted(data.users, 'user')} and {counted(data.items, 'item')}."
    )
    text, *parts = section.parts
    return Section(
        section.title,
        [f"{size} {text}", *parts, popular_table(result.most_popular[:5])],
        folded=True,
    )


def _k_range(result: Audit) -> Section | None:
    if not result.k_range:
        return None
    text = (
        "A standard neighbourhood holds the K nearest; an inverted one holds all who count you "
        "among their K nearest. Here a user with an empty one gets no list, and counts 0."
    )
    keys = "precision", "evenness", "epc", "user_coverage"
    drawn = [figures.over_k(result.k_range, key) for key in keys]
    return Section("Standard against inverted", [text, *drawn], folded=True)

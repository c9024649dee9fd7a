"""The sections of an audit's report, from the findings down to the experiments."""

from importlib import import_module

from offchart._audit.brief import popularity_noun
from offchart._audit.result import TOPICS, Audit, given_networks
from offchart._audit.views import k_range, models
from offchart._base.words import counted
from offchart._evaluate.records import METRICS
from offchart._neighbors.sections import bias_section
from offchart._network.sections import network_sections
from offchart._report.document import Section
from offchart._report.gates import move_tables, requirement_tables
from offchart._tail.sections import long_tail_section, model_section
from offchart._tail.summary import popular_table


def sections(result: Audit) -> list[Section]:
    views = [import_module(f"offchart._audit.views.{topic}") for topic in TOPICS]
    found = [
        Section("Requirements", requirement_tables(result.requirements, "Recommender")),
        Section("Since the baseline", move_tables(result.moves, METRICS, "Recommender")),
        models.choice_section(result),
        models.figures_section(result),
        *(view.section(result) for view in views),
        _catalogue(result),
        model_section(result.long_tail),
        k_range.section(result),
        bias_section(result.neighborhoods, folded=True) if result.neighborhoods else None,
        *network_sections(result.networks, folded=not given_networks(result)),
    ]
    return [section for section in found if section and section.parts]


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

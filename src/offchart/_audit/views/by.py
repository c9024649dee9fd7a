"""The artists, sellers or other groups that gain and lose most."""

from offchart._audit import tables
from offchart._audit.brief import popularity_noun
from offchart._audit.result import Audit, focus_of
from offchart._audit.views.items import gap_figures
from offchart._report.document import Section


def section(result: Audit) -> Section | None:
    first = focus_of(result)
    if first.by is None:
        return None
    column = first.by.column
    text = f"Slots are summed over each {column}. The charts are those of {first.name}."
    figures = gap_figures(first.by, popularity_noun(result), "groups", f"by {column}")
    return Section(f"Gains and losses by {column}", [text, *figures, *tables.rollups(result)])

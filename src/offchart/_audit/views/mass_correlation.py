"""How far scores echo popularity: Vargas & Castells (2014), Table 6."""

from offchart._audit.result import Audit
from offchart._audit.tables import RECOMMENDER
from offchart._base.numerals import number
from offchart._report.document import Column, Section, Table


def section(result: Audit) -> Section:
    meaning = "Of an item's summed scores with its users. Near 1, scores mostly echo popularity."
    rows = [
        [each.name, number(each.mass_correlation)]
        for each in result.recommenders
        if each.mass_correlation is not None
    ]
    columns = [RECOMMENDER, Column("Correlation", meaning)]
    table = Table("Score mass against popularity", columns, rows)
    return Section("Do scores echo popularity?", [table] if rows else [], folded=True)

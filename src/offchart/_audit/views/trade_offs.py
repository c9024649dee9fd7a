"""What the two re-scorings buy."""

from offchart._audit.result import Audit
from offchart._report.document import Section
from offchart._sweep.sections import trade_off_figures


def section(result: Audit) -> Section:
    text = (
        "Two remedies of Vargas & Castells need no retraining. Bayes divides each score by how "
        "much the item scores with everyone. Novelty blends the score with the item's rarity. "
        "Each curve runs from no change to full strength. To choose a setting and check it on "
        "other users, run offchart tune."
    )
    curves = [each.trade_offs for each in result.recommenders if each.trade_offs]
    figures = [figure for settings in curves for figure in trade_off_figures(settings)]
    return Section("What re-scoring buys", [text, *figures] if curves else [], folded=True)

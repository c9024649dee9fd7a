"""The report of a check of a policy."""

from offchart._report.document import Column, Section, Table
from offchart._serve.result import PolicyCheck
from offchart._serve.signals import SIGNALS
from offchart._serve.summary import signals_table


def sections(result: PolicyCheck) -> list[Section]:
    text = (
        "Each signal is a mean over requests, and needs no test data. The check tells whether the "
        "scores are still like those that the policy was tuned on. It does not measure accuracy."
    )
    columns = [Column("Signal", numeric=False), Column("Meaning", numeric=False)]
    kinds = (SIGNALS[each.name] for each in result.signals)
    table = Table("Signals", columns, [[kind.heading, kind.meaning] for kind in kinds])
    return [Section("What was compared", [text, signals_table(result), table])]

"""The report's section on neighbourhoods, which `audit` shares."""

from collections.abc import Sequence

from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._neighbors.result import NeighborsAudit
from offchart._neighbors.summary import bias_finding, bias_table
from offchart._network.sections import network_sections, requirement_sections
from offchart._report.document import Section


def sections(result: NeighborsAudit) -> list[Section]:
    rows = result.neighborhoods
    networks = network_sections(result.networks, of=rows[0].of, is_fix=len(result.networks) == 2)
    return [*requirement_sections(result.requirements), bias_section(rows), *networks]


def bias_section(rows: Sequence[NeighborhoodBias], *, folded: bool = False) -> Section:
    """Return the bias table, with what it shows."""
    text = (
        "Nearest neighbours favour some and pass over others. An inverted neighbourhood holds "
        "those who chose you, so that everyone counts about equally often."
    )
    return Section(
        "Who gets to be a neighbour", [f"{bias_finding(rows[0])} {text}", bias_table(rows)], folded
    )

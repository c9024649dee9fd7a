"""What the commands that take one recommender share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._cli.console import say, show_notes
from offchart._cli.options import Reading
from offchart._cli.output import print_json

if TYPE_CHECKING:
    from offchart._base.source import Source


def _rule(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Business rules")


Catalog = Annotated[str | None, _rule("FILE", "The only items that may be shown.")]
Exclude = Annotated[str | None, _rule("FILE", "Items, or user and item pairs, never to show.")]
Quota = Annotated[
    str | None, _rule("FILE", "Floors and caps on the groups of --by: GROUP,min_share,max_share.")
]
MaxPerList = Annotated[int | None, _rule("N", "The most items of one group of --by in a list.")]


def check_one(model: str | None, recs: str | None) -> None:
    """Refuse anything but one of --model and --recs."""
    if (model is None) == (recs is None):
        raise InputError(
            "Give one recommender: --model SPEC, such as item-knn:k=10, or --recs FILE for an "
            "export of your own lists."
        )


def scorer_of(model: str | None, recs: str | None, reading: Reading) -> "oc.Scorer | str":
    """Return a model's SPEC, or the export that `[NAME=]FILE` names."""
    if recs is None:
        return model or ""
    from offchart._inputs.export import only_export
    from offchart._scorers.exported import exported

    return exported(only_export([export for _, export in reading.exports(recs)]))


def deliver(
    kind: str, table: Any, output: Path, inputs: "dict[str, Any]", *, as_json: bool, **settings: Any
) -> None:
    """Write lists or an audience, and say what was written."""
    import numpy as np

    from offchart._core.records import provenance
    from offchart._core.written import WrittenLists
    from offchart._scorers.fitted import input_sources
    from offchart._tables.output import table_of

    show_notes(table.notes)
    table.write(output)
    columns: dict[str, Any] = table_of(table)
    users, items = (int((np.bincount(columns[key].codes) > 0).sum()) for key in ("user", "item"))
    rows = len(columns["rank"])
    sizes = counted(rows, "row"), counted(users, "user"), counted(items, "item")
    say(f"Wrote {output}: {', '.join(sizes)}")
    if as_json:
        sources: dict[str, Source] = {
            role: each.source for role, each in inputs.items() if hasattr(each, "source")
        } | input_sources(**inputs)
        written = WrittenLists(
            kind=kind,
            notes=table.notes,
            provenance=provenance(sources, **settings),
            output=str(output),
            rows=rows,
            users=users,
            items=items,
        )
        print_json(written)

"""Arguments and flags that mean the same in every command."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.words import sample

InputName = Literal["log", "recs", "network", "items"]

Log = Annotated[str, Argument(metavar="LOG", help="Who played or bought what: a table.")]
Test = Annotated[str | None, Option(metavar="FILE", help="Held-out interactions, like LOG.")]
Items = Annotated[str | None, Option(metavar="FILE", help="A table of item ids and names.")]
MODEL_HELP = "item-knn, user-knn, als, ease, rp3beta, popular or random, as in item-knn:k=10."
Model = Annotated[str | None, Option(metavar="SPEC", help=MODEL_HELP)]
Recs = Annotated[str | None, Option(metavar="[NAME=]FILE", help="An export of your own lists.")]
Length = Annotated[int, Option("-n", min=1, metavar="N", help="Length of each list.")]
Repeats = Annotated[bool, Option("--repeats", help="Allow items that the user already has.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of every random choice.")]
Json = Annotated[bool, Option("--json", help="Print the results as JSON, and nothing else.")]
PopularityBy = Annotated[
    Literal["users", "value"],
    Option(help="Count an item's distinct users, or sum its value column."),
]
_FORMATS = "A report (.html), all results (.json) or the main table (.csv and others)."
ReportPath = Annotated[Path | None, Option("-o", "--output", metavar="FILE", help=_FORMATS)]
DefaultReportPath = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help=f"{_FORMATS} Default: report.html.")
]
Charts = Annotated[Path | None, Option(metavar="DIR", help="Also write each chart as SVG and PNG.")]


def named_file(text: str) -> tuple[str | None, Path]:
    """Split `[NAME=]FILE`. A path may hold "=" itself, as `day=3/part.parquet` does."""
    name, equals, file = text.partition("=")
    if not equals or "/" in name or Path(text.partition("/")[0]).exists():
        return None, Path(text)
    return name, Path(file)


_LAYOUTS = "rows, lists, wide, adjacency or matrix. INPUT is log, recs or network."


def _reading(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Reading")


def _running(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Running")


@dataclass(frozen=True)
class ReadingFlags:
    """How to read the log, where its header does not settle it."""

    user_col: Annotated[str | None, _reading("COLUMN", "User column: name or number.")] = None
    item_col: Annotated[str | None, _reading("COLUMN", "Item column.")] = None
    value_col: Annotated[str | None, _reading("COLUMN", "Plays, rating or quantity.")] = None
    time_col: Annotated[str | None, _reading("COLUMN", "Date or timestamp column.")] = None
    session_col: Annotated[str | None, _reading("COLUMN", "Visits, to stand for users.")] = None
    price_col: Annotated[str | None, _reading("COLUMN", "Multiplies the value.")] = None
    event_col: Annotated[str | None, _reading("COLUMN", "Each row's kind of event.")] = None
    events: Annotated[str | None, _reading("A,B", "The kinds of event that count.")] = None
    missing: Annotated[str | None, _reading("TEXT", "Ids that mean none, as guest,-1.")] = None
    min_value: Annotated[float | None, _reading("NUMBER", "Skip rows of lower value.")] = None
    max_user_items: Annotated[int | None, _reading("N", "Skip users with more items.")] = None
    max_item_users: Annotated[int | None, _reading("N", "Skip items with more users.")] = None
    sep: Annotated[str | None, _reading("TEXT", "Separator between columns.")] = None
    encoding: Annotated[str | None, _reading("[INPUT=]NAME", "Encoding of non-Unicode text.")] = (
        None
    )
    layout: Annotated[str | None, _reading("[INPUT=]SHAPE", _LAYOUTS)] = None

    def options(self, role: InputName = "log") -> "oc.Reading":
        """Return the options for one of a command's inputs. The log's hold those of the others.

        All flags apply to the log. An export may share its user and item headings. The encoding
        and the layout apply to every input, unless they are given as ROLE=VALUE.
        """
        flags = {each.name: getattr(self, each.name) for each in fields(ReadingFlags)}
        shared = {"log": flags, "recs": ("user_col", "item_col"), "network": ("sep",)}
        chosen = {name: flags[name] for name in shared.get(role, ())}
        encodings, layouts = _by_role(self.encoding), _by_role(self.layout)
        # A command's files may differ, so an encoding for them all spares those in Unicode.
        chosen |= {"encoding": encodings.get(role), "fallback_encoding": encodings.get("")}
        chosen["layout"] = layouts.get(role, layouts.get(""))
        if role == "log":
            chosen |= {"recs": self.options("recs"), "items": self.options("items")}
            chosen["network"] = replace(self.options("network"), sep=None)
        return oc.Reading(**chosen)

    def scorer(self, text: str) -> "oc.Scorer":
        """Read the one recommender of `[NAME=]FILE`."""
        from offchart._models.api import read_recommenders

        name, path = named_file(text)
        scorers = read_recommenders(path, name=name, reading=self.options("recs"))
        if len(scorers) > 1:
            raise InputError(
                f"{path} holds the lists of {sample(scorers, 20)}. "
                "Name one of them with --recs NAME=FILE."
            )
        return next(iter(scorers.values()))


def _by_role(text: str | None) -> dict[str, str]:
    """Read a flag such as `log=cp1251,recs=koi8-r`. A value with no role has the key ""."""
    parts = [part.rpartition("=") for part in text.split(",")] if text else []
    values = {whose.strip(): value.strip() for whose, _, value in parts}
    if unknown := set(values) - {"", *get_args(InputName)}:
        raise InputError(
            f'"{text}": no input is called {sample(unknown)}. '
            f"Choose from: {', '.join(get_args(InputName))}."
        )
    return values


Threads = Annotated[int | None, _running("N", "Threads. Default: all cores.")]


@dataclass(frozen=True)
class Running:
    """Where the work runs."""

    threads: Threads = None
    cluster: Annotated[str | None, _running("ADDRESS", "A Dask scheduler to run on.")] = None

    def workers(self) -> AbstractContextManager[None]:
        """Return the context in which these flags hold."""
        return oc.workers(threads=self.threads, cluster=self.cluster)

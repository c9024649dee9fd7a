"""What the commands that take one recommender share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.files import will_read
from offchart._cli.options import ReadingFlags


def rule(metavar: str, text: str) -> Any:
    """Return a flag of the business rules."""
    return Option(metavar=metavar, help=text, rich_help_panel="Business rules")


Catalog = Annotated[str | None, rule("FILE", "The only items that may be shown.")]
Exclude = Annotated[str | None, rule("FILE", "Items, or user and item pairs, never to show.")]
Quota = Annotated[
    str | None, rule("FILE", "Floors and caps on groups' shares: GROUP,min_share,max_share.")
]
MaxPerList = Annotated[int | None, rule("N", "The most items of one group in a list.")]
CapBy = Annotated[
    str | None, rule("COLUMN", "The column of --items with the groups of those two. Default: --by.")
]
Network = Annotated[
    str | None, Option(metavar="EDGES", help="A network of similar items, in place of --recs.")
]
Force = Annotated[bool, Option("--force", help="Go on though the policy's check fails.")]
SmallBatch = Annotated[
    bool, Option("--small-batch", help="The export is meant to have few of the usual users.")
]


def _budget(metavar: str | None, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Budget")


MaxLoss = Annotated[str, _budget("SHARE", "The share of the metric that may be lost.")]
Confidence = Annotated[str, _budget("SHARE", "How sure the budget must be. 50% is at its edge.")]
BudgetMetric = Annotated[
    Literal["precision", "recall", "ndcg", "value"], _budget(None, "What the budget is in.")
]
Users = Annotated[str | None, _budget("FILE", "A table of users, for --segment.")]
Segment = Annotated[str | None, _budget("COLUMN", "Show who pays by this column of --users.")]
MaxSegmentLoss = Annotated[str | None, _budget("SHARE", "What each segment of users may lose.")]
EvenOut = Annotated[
    str | None, Option(metavar="COLUMN", help="Even out this column of --items, such as artist.")
]
NewPrice = Annotated[
    Literal["lowest", "median", "highest"] | None,
    Option(
        help="The price of items that the policy does not know.", rich_help_panel="Business rules"
    ),
]


def open_policy(folder: Path, new_price: NewPrice = None) -> "oc.Policy":
    """Read a policy, and keep the command from writing over its files."""
    from offchart._serve.folder import POLICY_FILES

    will_read(*((folder.parent if folder.is_file() else folder) / name for name in POLICY_FILES))
    policy = oc.read_policy(folder)
    return policy.with_new_price(new_price) if new_price else policy


def check_one(model: str | None, recs: str | None, network: str | None = None) -> None:
    """Refuse anything but one of --model, --recs and, where a command has it, --network."""
    if [model, recs, network].count(None) != 2:
        raise InputError(
            "Give one recommender: --model SPEC, such as item-knn:k=10, or --recs FILE for an "
            "export of your own lists."
        )


def scorer_of(model: str | None, recs: str | None, reading: ReadingFlags) -> "oc.Scorer | str":
    """Return a model's SPEC, or the export that `[NAME=]FILE` names."""
    return model or "" if recs is None else reading.scorer(recs)

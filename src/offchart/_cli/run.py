"""`offchart run`, and the flags that `backtest` shares with it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import offchart as oc
from offchart._cli import options, scoring
from offchart._cli.launching import Launching
from offchart._cli.output import announce, present


@dataclass(frozen=True)
class JobFlags:
    """The budget, the business rules and the fixes of a scheduled job."""

    max_loss: scoring.MaxLoss = "2%"
    confidence: scoring.Confidence = "90%"
    metric: scoring.BudgetMetric = "precision"
    holdout: Annotated[
        str, Option(metavar="SHARE", help="The users who always get plain lists.")
    ] = "10%"
    n: options.Length = 10
    repeats: options.Repeats = False
    family: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A fix to try. Default: chance and bayes. Repeatable."),
    ] = None
    live: Annotated[
        bool, Option("--live", help="Serve users in turn, counting what has been shown.")
    ] = False
    items: options.Items = None
    by: scoring.EvenOut = None
    users: scoring.Users = None
    segment: scoring.Segment = None
    max_segment_loss: scoring.MaxSegmentLoss = None
    catalog: scoring.Catalog = None
    exclude: scoring.Exclude = None
    cap_by: scoring.CapBy = None
    quota: scoring.Quota = None
    max_per_list: scoring.MaxPerList = None
    seed: options.Seed = 0

    def keywords(self) -> dict[str, Any]:
        """Return them as `run` and `backtest` take them."""
        flags = asdict(self)
        return {"families": flags.pop("family"), **flags}


def run(
    log: options.Log,
    state: Annotated[
        Path, Option(metavar="DIR", help="The job's own folder, with its policy and report.")
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="Where to write the lists.")
    ],
    job: JobFlags,
    launching: Launching,
    reading: options.ReadingFlags,
    running: options.Running,
    recs: options.Recs = None,
    model: options.Model = None,
    at: Annotated[
        str | None, Option(metavar="DATE", help="The date of this run. Default: the log's end.")
    ] = None,
    served: Annotated[
        str | None, Option(metavar="FILE", help="What was really shown since the last run.")
    ] = None,
    policy: Annotated[
        Path | None, Option(metavar="DIR", help="A folder that tune wrote, to start from.")
    ] = None,
    small_batch: scoring.SmallBatch = False,
    as_json: options.Json = False,
) -> None:
    """Serve today's lists within a budget, and learn from the last ones. Schedule this."""
    from offchart._data.tables.writing import check_output
    from offchart._run.state import REPORT

    scoring.check_one(model, recs)
    check_output(output)
    with running.workers():
        result = oc.run(
            log,
            scoring.scorer_of(model, recs, reading),
            state=state,
            output=output,
            at=at,
            served=served,
            policy=scoring.open_policy(policy) if policy else None,
            small_batch=small_batch,
            reading=reading.options(),
            **job.keywords(),
            **launching.keywords(reading),
        )
    present(result, as_json=as_json)
    announce(f"Wrote {output} and {state / REPORT}", as_json=as_json)

"""The `offchart` program: its commands, in the order of the help page."""

import io
import sys
from typing import Annotated

import typer

from offchart._base.version import __version__
from offchart._cli.audience import audience
from offchart._cli.audio import audio
from offchart._cli.audit import InOrder, audit
from offchart._cli.backtest import backtest
from offchart._cli.catalogue import tail, trends
from offchart._cli.command import Command, command
from offchart._cli.gather import gather
from offchart._cli.help import Page, group
from offchart._cli.monitor import monitor
from offchart._cli.neighbors import neighbors
from offchart._cli.network import network
from offchart._cli.policy import policy
from offchart._cli.recommend import recommend
from offchart._cli.run import run
from offchart._cli.simulate import simulate
from offchart._cli.start import demo, split
from offchart._cli.study import study
from offchart._cli.tune import tune

app = group(
    add_completion=False,
    epilog="Start with: offchart demo. Every command also reads its flags from offchart.toml.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"offchart {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure how far a recommender leans on hits, fix it, and prove it with listeners."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A name may not fit the terminal's encoding.


_PANELS: dict[str, list[Command]] = {
    "The main loop": [audit, run, tune, recommend, monitor],
    "Get started": [demo, split],
    "Prove it": [backtest, simulate],
    "Similar items": [network, neighbors, gather],
    "The catalogue": [tail, trends, audience],
}

for panel, functions in _PANELS.items():
    for each in functions:
        app.command(cls=InOrder if each is audit else Page, rich_help_panel=panel)(command(each))
app.add_typer(policy, name="policy", rich_help_panel="The main loop")
app.add_typer(study, name="study", rich_help_panel="Prove it")
app.add_typer(audio, name="audio", rich_help_panel="Similar items")

"""The flags of a launch and of its second source, which several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._cli.options import ReadingFlags


def _flag(metavar: str, text: str, **limits: Any) -> Any:
    panel = "New items and the second source"
    return Option(metavar=metavar, help=text, rich_help_panel=panel, **limits)


@dataclass(frozen=True)
class Launching:
    """Which new items get slots, and the second source that finds their users."""

    launch: Annotated[
        str | None, _flag("FILE", "New items to give slots to: item,release_date,slots.")
    ] = None
    launch_slots: Annotated[
        int | None, _flag("N", "The slots of a new item with none in FILE. Default: 100.", min=1)
    ] = None
    cold_slots: Annotated[
        int, _flag("N", "Slots in a list for new items, or for all with no history.", min=0)
    ] = 0
    second_network: Annotated[
        str | None, _flag("FILE", "A second source: similar items, by content or sound.")
    ] = None
    second_embeddings: Annotated[str | None, _flag("FILE", "The same from items' vectors.")] = None
    second_recs: Annotated[str | None, _flag("FILE", "The same from another export.")] = None
    second_model: Annotated[str | None, _flag("SPEC", "The same from a built-in model.")] = None

    @property
    def settings(self) -> dict[str, Any]:
        """What provenance records beside the files."""
        names = "launch_slots", "cold_slots", "second_model"
        return {name: getattr(self, name) for name in names}

    def keywords(self, reading: ReadingFlags) -> dict[str, Any]:
        """Return the keywords of a public function, with the second source read."""
        slots = {"launch_slots": self.launch_slots, "cold_slots": self.cold_slots}
        return {"launch": self.launch, "second": self._second(reading), **slots}

    def _second(self, reading: ReadingFlags) -> Any:
        from offchart._data.inputs.embeddings import read_embeddings

        given = self.second_network, self.second_embeddings, self.second_recs, self.second_model
        if given.count(None) < len(given) - 1:
            raise InputError(
                "Give only one of --second-model, --second-recs, --second-network and "
                "--second-embeddings."
            )
        if self.second_network:
            return oc.read_network(self.second_network, reading=reading.options("network"))
        if self.second_embeddings:
            return read_embeddings(self.second_embeddings)
        return reading.scorer(self.second_recs) if self.second_recs else self.second_model

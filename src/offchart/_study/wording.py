"""What a study calls things: songs and listeners, or for cards, items and participants."""

from typing import Literal, NamedTuple

Medium = Literal["audio", "cards"]


class Wording(NamedTuple):
    """The words of one medium. `known` names each level of familiarity."""

    thing: str
    person: str
    trial: str
    known: dict[str, str]


WORDING: dict[Medium, Wording] = {
    "audio": Wording(
        "song",
        "listener",
        "clip",
        {"unknown": "Unknown", "artist": "Artist only", "song": "Artist and title"},
    ),
    "cards": Wording(
        "item",
        "participant",
        "card",
        {"unknown": "Unknown", "artist": "Maker only", "song": "By name"},
    ),
}
STUDY_NAMES: dict[Medium, str] = {"audio": "Listening study", "cards": "Rating study"}


def outcome_names(medium: Medium) -> dict[str, str]:
    """Return the heading of each outcome, by its key in the results."""
    thing = WORDING[medium].thing
    return {
        "unknown_rating": f"Rating of unknown {thing}s",
        "unknown_share": f"Share of unknown {thing}s",
        "familiar_rating": f"Rating of familiar {thing}s",
    }

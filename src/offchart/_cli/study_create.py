"""`offchart study create`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._cli.console import show_notes
from offchart._cli.options import Items, ReadingFlags, Running, Seed, Threads, named_file
from offchart._cli.output import announce

_LONGEST_CONSENT = 100_000


def _option(metavar: str, text: str, **limits: Any) -> Any:
    return Option(metavar=metavar, help=text, **limits)


@dataclass(frozen=True)
class StudyDesign:
    """What participants are asked to do, and how they come and go."""

    title: Annotated[str, _option("TEXT", "The heading of the pages.")] = "Listening study"
    per_arm: Annotated[int, _option("N", "Clips from each arm.", min=1, max=100)] = 6
    min_seconds: Annotated[float, _option("SECONDS", "The least time on each clip.")] = 10
    attention_checks: Annotated[int, _option("N", "Checks to mix in.", min=0, max=10)] = 0
    invite_only: Annotated[bool, Option("--invite-only", help="Admit invited users only.")] = False
    url: Annotated[str, _option("ADDRESS", "Where invitations lead.")] = "http://127.0.0.1:8000/"
    completion_url: Annotated[str | None, _option("URL", "A link for the last page.")] = None
    failed_check_url: Annotated[str | None, _option("URL", "That link after a failed check.")] = (
        None
    )
    prolific: Annotated[bool, Option("--prolific", help="Keep Prolific ids; one go each.")] = False
    effect: Annotated[float, _option("POINTS", "The difference in rating to plan for.")] = 0.25
    seed: Seed = 0


def create(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder for the study.")],
    *,
    clips: Annotated[str | None, _option("DIR|FILE", "Audio files, or a table of them.")] = None,
    cards: Annotated[str | None, _option("FILE", "Or a table of images and texts.")] = None,
    recs: Annotated[list[str] | None, _option("[NAME=]FILE", "An arm of per-user lists.")] = None,
    network: Annotated[
        list[str] | None, _option("[NAME=]FILE", "An arm that is a network.")
    ] = None,
    log: Annotated[str | None, _option("FILE", "A log, whose users get invitations.")] = None,
    items: Items = None,
    consent: Annotated[Path | None, _option("FILE", "Text to add to the consent page.")] = None,
    design: StudyDesign,
    reading: ReadingFlags,
    threads: Threads = None,
) -> None:
    """Make a study from two or more arms and a catalogue."""
    with Running(threads).workers():
        made = oc.study_create(
            folder,
            clips=clips,
            cards=cards,
            recs=[named_file(text) for text in recs or []],
            network=[named_file(text) for text in network or []],
            log=log,
            items=items,
            consent=_read_consent(consent) if consent else "",
            reading=reading.options(),
            **asdict(design),
        )
    show_notes(made.notes)
    for line in _describe(made, folder, design, "items" if cards else "songs"):
        announce(line, as_json=False)


def _read_consent(path: Path) -> str:
    from charset_normalizer import from_path

    try:
        if path.stat().st_size > _LONGEST_CONSENT:
            raise InputError(f"{path} is over 100 kB, which is too long for a consent page.")
        text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if text is None:
        raise InputError(f"{path} is not plain text. Save the consent text as a .txt file.")
    return "\n".join(str(text).splitlines())


def _describe(made: "oc.NewStudy", folder: Path, design: StudyDesign, things: str) -> Iterator[str]:
    yield (
        f"Made {folder}: {len(made.arms)} arms ({', '.join(made.arms)}), "
        f"{counted(made.items, 'playable item')}, "
        f"and up to {design.per_arm * len(made.arms)} for each participant."
    )
    if made.invitations:
        links = counted(made.invitations, "link")
        yield f"Wrote {links} to {folder / 'invitations.csv'}. They lead to {design.url}"
    whose = "The arms" if len(made.arms) == 2 else "The two most alike arms"
    planned = ", which the plan allows for" * (0 < made.overlap < 1)
    yield f"{whose} overlap in {made.overlap:.0%} of their {things}{planned}."
    yield (
        f"About {made.participants_needed:,} participants must finish for an 80% chance to "
        f"find a difference of {design.effect:g} points in the rating of unknown {things}."
    )
    yield f"Start it with: offchart study serve {folder}"

"""`offchart study create`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import offchart as oc
from offchart._base.errors import InputError, check_extra
from offchart._base.words import counted
from offchart._cli.console import show_notes
from offchart._cli.options import Items, Reading, Running, Seed, Threads, named_file

if TYPE_CHECKING:
    from offchart._inputs.export import Export
    from offchart._prove.study.create import Created

_LONGEST_CONSENT = 100_000


def _option(metavar: str, text: str, **limits: Any) -> Any:
    return Option(metavar=metavar, help=text, **limits)


@dataclass(frozen=True)
class Design:
    """What participants are asked to do, and how they come and go."""

    title: Annotated[str, _option("TEXT", "The heading of the pages.")] = "Listening study"
    per_arm: Annotated[int, _option("N", "Clips from each arm.", min=1, max=100)] = 6
    min_seconds: Annotated[float, _option("SECONDS", "The least time on each clip.")] = 10
    attention_checks: Annotated[int, _option("N", "Checks to mix in.", min=0, max=10)] = 0
    invite_only: Annotated[bool, Option("--invite-only", help="Admit invited users only.")] = False
    url: Annotated[str, _option("ADDRESS", "Where invitations lead.")] = "http://127.0.0.1:8000/"
    completion_url: Annotated[str | None, _option("URL", "A link for the last page.")] = None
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
    design: Design,
    reading: Reading,
    threads: Threads = None,
) -> None:
    """Make a study from two or more arms and a catalogue."""
    check_extra("study", "av", "pyloudnorm", "PIL")
    from offchart._inputs.items import read_items
    from offchart._prove.study.assemble import Sources
    from offchart._prove.study.create import Settings, check_new_folder, create_study

    catalog = clips or cards
    if not catalog or (clips and cards):
        raise InputError("Give the catalogue with either --clips or --cards.")
    check_new_folder(folder)
    settings = Settings(**asdict(design), consent=_read_consent(consent) if consent else "")
    sources = Sources(
        _read_arms(recs or [], network or [], reading),
        reading.read(log) if log else None,
        read_items(items) if items else None,
    )
    with Running(threads).workers():
        created = create_study(folder, sources, settings, catalog=catalog, cards=bool(cards))
    _describe(created, folder, design.effect)


def _read_arms(
    recs: list[str], networks: list[str], reading: Reading
) -> dict[str, "Export | oc.Neighbors"]:
    arms: list[tuple[str, Export | oc.Neighbors]] = []
    arms += [arm for text in recs for arm in reading.exports(text)]
    arms += [(name or path.stem, oc.read_network(path)) for name, path in map(named_file, networks)]
    names = [name for name, _ in arms]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f'Two arms are named "{twice}". Tell them apart with NAME=FILE.')
    return dict(arms)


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


def _describe(created: "Created", folder: Path, effect: float) -> None:
    from offchart._prove.study.folder import INVITATIONS
    from offchart._report.terminal import print_line

    manifest = created.manifest
    show_notes(created.notes)
    print_line(
        f"Made {folder}: {len(manifest.arms)} arms, {counted(created.items, 'playable item')}, "
        f"and up to {manifest.per_arm * len(manifest.arms)} for each participant."
    )
    if created.invitations:
        print_line(f"Wrote {counted(created.invitations, 'link')} to {folder / INVITATIONS}.")
    print_line(
        f"About {manifest.participants_needed:,} participants must finish for an 80% chance to "
        f"find a difference of {effect:g} points in the rating of unknown songs."
    )
    print_line(f"Start it with: offchart study serve {folder}")

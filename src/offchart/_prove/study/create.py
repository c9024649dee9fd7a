"""Make a study's folder: check the arms, cut the previews, and write the invitations."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from offchart._audio.decode import UnusableAudioError
from offchart._audio.preview import write_preview
from offchart._audio.tags import with_tags
from offchart._base.errors import InputError
from offchart._base.files import atomic
from offchart._base.words import counted
from offchart._core.neighbors import Neighbors
from offchart._engine.blocks import map_threads
from offchart._inputs.tracks import read_tracks
from offchart._prove.study.answers import MOST_ARMS
from offchart._prove.study.api import write_for_spreadsheet
from offchart._prove.study.assemble import Assembly, Sources, assemble, reachable_items
from offchart._prove.study.cards import UnusableImageError, read_cards, write_card
from offchart._prove.study.catalog import Item
from offchart._prove.study.folder import INVITATIONS, MEDIA, Arm, Manifest, write_study
from offchart._prove.study.power import participants_needed
from offchart._tables.writing import check_folder

_PREVIEW_SECONDS = 30
_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The organiser's choices. The flags of `study create` say what each one means."""

    title: str = "Listening study"
    per_arm: int = 6
    min_seconds: float = 10
    attention_checks: int = 0
    invite_only: bool = False
    consent: str = ""
    completion_url: str | None = None
    url: str = "http://127.0.0.1:8000/"
    effect: float = 0.25
    seed: int = 0


@dataclass(frozen=True)
class Created:
    """What a new study holds."""

    manifest: Manifest
    items: int
    invitations: int
    notes: tuple[str, ...]


def create_study(
    folder: Path, sources: Sources, settings: Settings, *, catalog: str, cards: bool = False
) -> Created:
    """Write a study, completely or not at all.

    Args:
        catalog: A folder or table of tracks, or with `cards` a table of cards.
    """
    check_new_folder(folder)
    manifest = _manifest(sources, settings, cards)
    items, notes = read_cards(catalog) if cards else _read_clips(catalog)
    with atomic(folder.resolve()) as draft:
        draft.mkdir(0o700)
        (draft / MEDIA).mkdir()
        assembly = _with_media(manifest, items, sources, draft / MEDIA)
        write_study(assembly.study, draft)
        if len(assembly.users):
            links = [f"{settings.url.rstrip('/')}/?code={c.decode()}" for c in assembly.study.codes]
            write_for_spreadsheet(
                draft / INVITATIONS, {"user": list(assembly.users), "link": links}
            )
    inputs = [each for each in (*sources.arms.values(), sources.log, sources.names) if each]
    all_notes = dict.fromkeys(
        [*notes, *(n for each in inputs for n in each.notes), *assembly.notes]
    )
    ready = len(reachable_items(assembly.study))
    return Created(manifest, ready, len(assembly.users), tuple(all_notes))


def check_new_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, since that could be a study with answers."""
    check_folder(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the study.")


def _manifest(sources: Sources, settings: Settings, cards: bool) -> Manifest:
    arms = tuple(
        Arm(name=name, kind="network" if isinstance(arm, Neighbors) else "lists")
        for name, arm in sources.arms.items()
    )
    kinds = {arm.kind for arm in arms}
    if not 2 <= len(arms) <= MOST_ARMS:
        raise InputError(
            f"A study compares from 2 to {MOST_ARMS} arms, and this one has {len(arms)}. Give each "
            "as --recs NAME=FILE or --network NAME=FILE."
        )
    invite_only = settings.invite_only or "lists" in kinds
    if invite_only and "network" in kinds and sources.log is None:
        raise InputError("An invited user's favourites seed the networks. Give them with --log.")
    _check_settings(settings)
    return Manifest(
        id=secrets.token_hex(16),
        title=settings.title,
        medium="cards" if cards else "audio",
        arms=arms,
        per_arm=settings.per_arm,
        min_seconds=settings.min_seconds,
        attention_checks=settings.attention_checks,
        invite_only=invite_only,
        consent=settings.consent,
        completion_url=settings.completion_url,
        participants_needed=participants_needed(
            settings.effect, arms=len(arms), per_arm=settings.per_arm
        ),
        seed=settings.seed,
    )


def _check_settings(settings: Settings) -> None:
    if not 0.01 <= settings.effect <= 4:
        raise InputError(f"--effect must be from 0.01 to 4 rating points, not {settings.effect}.")
    if not 0 <= settings.min_seconds <= _PREVIEW_SECONDS:
        raise InputError(
            f"--min-seconds must be from 0 to {_PREVIEW_SECONDS}, not {settings.min_seconds}."
        )
    for flag, url in (("--url", settings.url), ("--completion-url", settings.completion_url)):
        if url is not None and not _is_web_address(url):
            raise InputError(f'{flag} must start with https:// or http:// and a host, not "{url}".')


def _is_web_address(url: str) -> bool:
    try:
        return url.lower().startswith(("http://", "https://")) and bool(urlsplit(url).hostname)
    except ValueError:
        return False


def _read_clips(source: str) -> tuple[list[Item], list[str]]:
    tracks = with_tags(read_tracks(source))
    rows = zip(tracks.ids, tracks.titles, tracks.artists, tracks.paths, strict=True)
    return [Item(*row) for row in rows], list(tracks.notes)


def _with_media(
    manifest: Manifest, items: Sequence[Item], sources: Sources, media: Path
) -> Assembly:
    """Prepare only what can be played. A file that fails makes way for the next best."""
    items = list(items)
    done: set[int] = set()
    failures: list[str] = []
    while True:
        try:
            assembly = assemble(manifest, items, sources)
        except InputError as error:
            raise InputError(" ".join([str(error), *_skipped(failures)])) from error
        waiting = [
            at for at in reachable_items(assembly.study) if items[at].file and at not in done
        ]
        failed_before = len(failures)
        prepared = map_threads(
            lambda at: _prepare(items[at], media, manifest), waiting, label="Making previews"
        )
        for at, outcome in zip(waiting, list(prepared), strict=True):
            if isinstance(outcome, str):
                failures.append(outcome)
            items[at] = outcome if isinstance(outcome, Item) else replace(items[at], file=None)
        done.update(waiting)
        if len(failures) == failed_before:
            break
    kept = [item if at in done else replace(item, file=None) for at, item in enumerate(items)]
    study = replace(assembly.study, catalog=replace(assembly.study.catalog, items=kept))
    return Assembly(study, assembly.users, [*assembly.notes, *_skipped(failures)])


def _prepare(item: Item, media: Path, manifest: Manifest) -> Item | str:
    """Return the item with its file in `media`, or why it cannot be used."""
    source, name = Path(item.file or ""), secrets.token_hex(8)
    try:
        if manifest.medium == "cards":
            write_card(source, media / f"{name}.jpg")
            return replace(item, file=f"{name}.jpg")
        seconds = write_preview(source, media / f"{name}.mp3", _PREVIEW_SECONDS)
    except (UnusableAudioError, UnusableImageError) as error:
        return str(error)
    return replace(item, file=f"{name}.mp3", seconds=round(seconds, 2))


def _skipped(failures: list[str]) -> list[str]:
    if not failures:
        return []
    return [f"Skipped {counted(len(failures), 'file')}. {' '.join(failures[:_MOST_NAMED])}"]

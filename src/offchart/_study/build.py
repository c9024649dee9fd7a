"""Write a study's folder: check the arms, cut the previews, and write the invitations."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from offchart._base.errors import InputError, option
from offchart._base.files import atomic
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading
from offchart._base.words import counted
from offchart._data.arguments import TableLike
from offchart._data.inputs.tracks import read_tracks
from offchart._engine.blocks import map_threads
from offchart._sound.files import UnusableAudioError, with_tags
from offchart._sound.preview import write_preview
from offchart._study.assemble import Assembly, Sources, assemble, reachable_items
from offchart._study.cards import Blanked, UnusableImageError, read_cards, write_card
from offchart._study.catalog import Item
from offchart._study.export import write_for_spreadsheet
from offchart._study.folder import CARDS_TO_CHECK, MEDIA, StudyManifest, write_study
from offchart._study.invitations import write_invitations
from offchart._study.result import NewStudy

_PREVIEW_SECONDS = 30
_MOST_NAMED = 5
_MUCH_OVERLAP = 0.5


def build_study(
    folder: Path,
    manifest: StudyManifest,
    sources: Sources,
    catalog: TableLike,
    reading: Reading,
    effect: float,
) -> NewStudy:
    """Write a study, completely or not at all. `catalog` holds its tracks or its cards.

    The plan, for a difference of `effect` points, is made here, once the arms' items are known.
    """
    to_check: dict[str, Blanked] = {}
    if manifest.medium == "cards":
        items, notes, to_check = read_cards(catalog, reading)
    else:
        items, notes = _read_clips(catalog)
    with atomic(folder.resolve()) as draft:
        draft.mkdir(0o700)
        (draft / MEDIA).mkdir()
        assembly = _with_media(manifest, items, sources, draft / MEDIA)
        overlap = assembly.overlap
        needed = overlap.participants_needed(effect)
        plan = {"participants_needed": needed, "usual_per_arm": overlap.per_arm}
        write_study(replace(assembly.study, manifest=manifest.model_copy(update=plan)), draft)
        if len(assembly.users):
            write_invitations(assembly.study, list(assembly.users), draft)
        if to_check:
            _write_cards_to_check(to_check, draft / CARDS_TO_CHECK)
    inputs = [each for each in (*sources.arms.values(), sources.log, sources.names) if each]
    return NewStudy(
        arms=tuple(sources.arms),
        items=len(reachable_items(assembly.study)),
        invitations=len(assembly.users),
        participants_needed=needed,
        overlap=max(float(each.mean()) for each in overlap.shared.values()),
        notes=distinct(
            notes,
            *(each.notes for each in inputs),
            assembly.notes,
            _plan_warnings(assembly, needed),
        ),
    )


def _plan_warnings(assembly: Assembly, needed: int) -> Iterator[str]:
    overlap, invited = assembly.overlap, len(assembly.users)
    (one, other), shared = max(overlap.shared.items(), key=lambda pair: pair[1].mean())
    if shared.min() == 1:
        yield warning(
            f'Arms "{one}" and "{other}" gave the same items to everyone who was tried, so no '
            "number of participants can tell them apart. Check that their files differ."
        )
    elif shared.mean() >= _MUCH_OVERLAP:
        yield warning(
            f'Arms "{one}" and "{other}" overlap: they share {shared.mean():.0%} of their items, '
            f"and all of them for {(shared == 1).mean():.0%} of participants. A shared item cannot "
            "tell them apart, so the plan asks for more people."
        )
    if assembly.study.manifest.invite_only and invited < needed:
        least = overlap.least_effect(invited)
        larger = f", or plan for what they can find: {option('effect')} {least:g}" if least else ""
        yield warning(
            f"The plan needs {needed:,} participants, and the study has only "
            f"{counted(invited, 'invitation')}. Create it again with more users or a higher "
            f"{option('per_arm')}{larger.replace('= ', '=')}."
        )


def _write_cards_to_check(cards: dict[str, Blanked], path: Path) -> None:
    columns = {
        "item": list(cards),
        "may_give_away": [", ".join(each.clues) for each in cards.values()],
        "blanked_by_mistake": [", ".join(each.damage) for each in cards.values()],
        "text": [each.text for each in cards.values()],
    }
    write_for_spreadsheet(path, {**columns})


def _read_clips(source: TableLike) -> tuple[list[Item], list[str]]:
    tracks = with_tags(read_tracks(source))
    rows = zip(tracks.ids, tracks.titles, tracks.artists, tracks.paths, strict=True)
    return [Item(*row) for row in rows], list(tracks.notes)


def _with_media(
    manifest: StudyManifest, items: Sequence[Item], sources: Sources, media: Path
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
    return replace(
        assembly, study=study, notes=[*assembly.notes, *map(warning, _skipped(failures))]
    )


def _prepare(item: Item, media: Path, manifest: StudyManifest) -> Item | str:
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

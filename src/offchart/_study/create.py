"""Make a blind study from two or more arms and a catalogue."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

import numpy as np
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_count, check_extra, option
from offchart._base.files import PathLike
from offchart._base.reading import Reading, for_export, for_network, for_side_table
from offchart._data.arguments import LogLike, TableLike
from offchart._data.inputs.api import (
    NetworksLike,
    named_entries,
    read_interactions,
    read_items,
    read_network,
)
from offchart._data.neighbors import Neighbors
from offchart._models.api import read_recommenders
from offchart._models.fitted import as_fitted
from offchart._models.protocol import ModelLike, Scorer
from offchart._study.answers import MOST_ARMS
from offchart._study.assemble import Sources, UserLists
from offchart._study.folder import DEFAULT_URL, StudyArm, StudyManifest, check_new_folder
from offchart._study.power import LARGEST_EFFECT
from offchart._study.result import STUDY_NAMES, NewStudy

# One export, or several: by name, or in a list that may hold (name, export) pairs.
ExportsLike: TypeAlias = (
    ModelLike | Mapping[str, ModelLike] | Sequence[ModelLike | tuple[str | None, ModelLike]]
)

_TITLE = STUDY_NAMES["audio"]
_LONGEST_WAIT = 30  # the length of a preview


def study_create(
    folder: PathLike,
    *,
    clips: TableLike | None = None,
    cards: TableLike | None = None,
    recs: ExportsLike | None = None,
    network: NetworksLike | None = None,
    log: LogLike | None = None,
    items: TableLike | None = None,
    title: str = _TITLE,
    consent: str = "",
    per_arm: int = 6,
    min_seconds: float = 10,
    attention_checks: int = 0,
    invite_only: bool = False,
    prolific: bool = False,
    url: str = DEFAULT_URL,
    completion_url: str | None = None,
    failed_check_url: str | None = None,
    effect: float = 0.25,
    seed: int = 0,
    reading: Reading | None = None,
) -> NewStudy:
    """Make a study's folder, completely or not at all.

    Args:
        folder: A new or empty folder.
        clips: The catalogue, as a folder of audio or a table of `track,artist,title,path`.
        cards: Or as a table of `item,title,artist` with `image`, `text` or both.
        recs: Arms of per-user lists: exports, as a list or by name.
        network: Arms that follow a network from each participant's favourites, likewise.
        log: A log whose users get invitations.
        items: Names for ids, where an arm has artist ids and the catalogue has their names.
        title: The heading of the pages. For cards, the default becomes "Rating study".
        consent: Text for the consent page: who you are, and whom to contact.
        per_arm: How many items each arm plays to a participant.
        min_seconds: The least time on an item before an answer.
        attention_checks: How many pages that ask for a given answer are mixed in.
        invite_only: Admit invited users only. An arm of lists implies it.
        prolific: Admit only people from Prolific, keep their ids, and give each id one go.
        url: Where participants reach the study.
        completion_url: A link for the last page.
        failed_check_url: The link in its place for those who fail an attention check.
        effect: The difference to plan for, in points, between the ratings of the unknown items
            that the arms do not share.
        seed: The seed of each participant's order of items.
        reading: How to read the log. Its encoding applies to the other tables too.

    Returns:
        What the study holds, and how many participants it needs.

    Example:
        >>> arms = {"similar": "similar.csv", "nearest": oc.neighbors("train.csv", k=5)}
        >>> made = oc.study_create("study", cards="cards.csv", network=arms, effect=0.5)
        >>> made.arms
        ('similar', 'nearest')
    """
    check_extra("study", "av", "pyloudnorm", "PIL", "anyascii", "rapidfuzz")
    from offchart._study.build import build_study

    catalog = cards if clips is None else clips
    if catalog is None or (clips is not None and cards is not None):
        raise InputError(f"Give the catalogue with either {option('clips')} or {option('cards')}.")
    _check_numbers(per_arm, attention_checks, seed, effect, min_seconds)
    _check_addresses(url=url, completion_url=completion_url, failed_check_url=failed_check_url)
    check_new_folder(Path(folder))
    others = for_side_table(reading)
    sources = Sources(
        _distinct_arms(
            [
                *_read_lists(recs, for_export(reading)),
                *_read_networks(network, for_network(reading)),
            ]
        ),
        None if log is None else read_interactions(log, reading=reading),
        None if items is None else read_items(items, reading=others),
    )
    arms = tuple(
        StudyArm(name=name, kind="network" if isinstance(arm, Neighbors) else "lists")
        for name, arm in sources.arms.items()
    )
    manifest = StudyManifest(
        id=secrets.token_hex(16),
        title=STUDY_NAMES["cards"] if clips is None and title == _TITLE else title,
        medium="cards" if clips is None else "audio",
        arms=arms,
        per_arm=per_arm,
        min_seconds=min_seconds,
        attention_checks=attention_checks,
        invite_only=invite_only or any(arm.kind == "lists" for arm in arms),
        consent=consent,
        completion_url=completion_url,
        participants_needed=0,  # `build_study` makes the plan
        seed=seed,
        order="counterbalanced",
        url=url,
        prolific=prolific,
        failed_check_url=failed_check_url,
    )
    _check_admission(manifest, has_log=log is not None)
    return build_study(Path(folder), manifest, sources, catalog, others, effect)


def _read_lists(recs: ExportsLike | None, reading: Reading) -> Iterator[tuple[str, UserLists]]:
    for name, source in named_entries(recs):
        if isinstance(source, Scorer):
            scorers = {name or as_fitted(source).name: source}
        else:
            scorers = read_recommenders(source, name=name, reading=reading)
        for own_name, scorer in scorers.items():
            model = as_fitted(scorer)
            if model.export is None:
                raise InputError(
                    f'Arm "{own_name}" is a model, and a study plays lists. Make them with '
                    "recommend first."
                )
            lists = csr_array(model.scores(np.arange(len(model.user_ids))))
            parts = model.user_ids, model.item_ids, lists.indptr, lists.indices, model.notes
            yield own_name, UserLists(*parts)


def _read_networks(
    networks: NetworksLike | None, reading: Reading
) -> Iterator[tuple[str, Neighbors]]:
    for name, source in named_entries(networks):
        graph = read_network(source, reading=reading)
        yield name or Path(graph.source.name).stem, graph


def _distinct_arms(
    arms: list[tuple[str, UserLists | Neighbors]],
) -> dict[str, UserLists | Neighbors]:
    """Refuse names that a table of answers would take for one arm."""
    seen: dict[str, str] = {}
    for name, _ in arms:
        plain = name.strip().casefold()
        if plain in seen:
            alike = (
                "" if seen[plain] == name else f' and "{name}", which results would not tell apart'
            )
            raise InputError(f'Two arms are named "{seen[plain]}"{alike}. Give each its own name.')
        if not plain or not name.isprintable():
            raise InputError(f"An arm is named {name!r}. Give it a name of visible characters.")
        seen[plain] = name
    if not 2 <= len(arms) <= MOST_ARMS:
        raise InputError(
            f"A study compares from 2 to {MOST_ARMS} arms, and this one has {len(arms)}. Give "
            f"them with {option('recs')} or {option('network')}."
        )
    return dict(arms)


def _check_numbers(per_arm: int, checks: int, seed: int, effect: float, seconds: float) -> None:
    check_count("per_arm", per_arm)
    check_count("attention_checks", checks, least=0)
    check_count("seed", seed, least=0)
    ranges = {
        "per_arm": (per_arm, 1, 100),
        "attention_checks": (checks, 0, 10),
        "effect": (effect, 0.01, LARGEST_EFFECT),
        "min_seconds": (seconds, 0, _LONGEST_WAIT),
    }
    for keyword, (value, least, most) in ranges.items():
        if not isinstance(value, int | float) or not least <= value <= most:
            raise InputError(f"{option(keyword)} must be from {least} to {most}, not {value!r}.")


def _check_addresses(**addresses: str | None) -> None:
    for keyword, url in addresses.items():
        if url is not None and not _is_web_address(url):
            raise InputError(
                f'{option(keyword)} must start with https:// or http:// and a host, not "{url}".'
            )


def _is_web_address(url: str) -> bool:
    try:
        return url.lower().startswith(("http://", "https://")) and bool(urlsplit(url).hostname)
    except ValueError:
        return False


def _check_admission(manifest: StudyManifest, *, has_log: bool) -> None:
    """Refuse ways of coming in and leaving that contradict each other."""
    if manifest.prolific and (manifest.invite_only or has_log):
        raise InputError(
            f"People from Prolific have no invitations. Use {option('prolific')} with networks "
            f"only, and without {option('log')} or {option('invite_only')}."
        )
    if manifest.invite_only and not has_log and any(a.kind == "network" for a in manifest.arms):
        raise InputError(
            f"An invited user's favourites seed the networks. Give them with {option('log')}."
        )
    if manifest.failed_check_url and not manifest.attention_checks:
        raise InputError(
            f"{option('failed_check_url')} needs a check to fail. Add {option('attention_checks')}."
        )

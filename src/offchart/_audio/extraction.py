"""Features for a whole library: from the cache where possible, else from the audio."""

from pathlib import Path

import numpy as np

from offchart._audio.cache import Analysis, FileState, open_cache, state_of
from offchart._audio.features import FEATURES, RATE, describe, standardize
from offchart._base.errors import InputError
from offchart._base.notes import logger, track, warning
from offchart._base.words import counted
from offchart._data.inputs.embeddings import Embeddings
from offchart._data.inputs.tracks import Tracks
from offchart._engine.blocks import map_threads, spans
from offchart._sound.files import UnusableAudioError, read_excerpt, read_header

_FILES_A_COMMIT = 8
_MOST_NAMED = 10


def analyze(path: str) -> Analysis:
    """Return a file's artist tag and features, or raise `UnusableAudioError`."""
    header = read_header(path)
    return Analysis(header.artist, describe(read_excerpt(path, rate=RATE, header=header)[0]))


def embed_tracks(tracks: Tracks, cache_folder: Path) -> Embeddings:
    """Return the standardised features of the usable tracks, with a note for each of the others."""
    vectors = np.zeros((len(tracks.ids), FEATURES), np.float32)
    artists = list(tracks.artists)
    skipped: dict[int, str] = {}
    new: list[tuple[int, str, FileState]] = []

    def keep(at: int, analysis: Analysis) -> None:
        vectors[at], artists[at] = analysis.vector, artists[at] or analysis.artist or None

    with open_cache(cache_folder) as cache:
        for at, path in track(enumerate(tracks.paths), "Checking files", len(tracks.paths)):
            if not path:
                skipped[at] = f'the track "{tracks.ids[at]}": it has no path'
            elif (state := state_of(path)) is None:
                skipped[at] = f"{path}: no such file"
            elif analysis := cache.get(state):
                keep(at, analysis)
            else:
                new.append((at, path, state))
        cached = len(vectors) - len(new) - len(skipped)
        logger.info(f"{counted(len(new), 'file')} to analyse; {cached:,} in the feature cache.")

        blocks = [new[some] for some in spans(len(new), _FILES_A_COMMIT)]
        for outcomes in map_threads(_analyze_all, blocks, label="Listening"):
            cache.put((state, each) for _, state, each in outcomes if isinstance(each, Analysis))
            for at, _, outcome in outcomes:
                if isinstance(outcome, Analysis):
                    keep(at, outcome)
                else:
                    skipped[at] = outcome

    notes = [f"Skipped {skipped[at]}." for at in sorted(skipped)]
    usable = np.delete(np.arange(len(vectors)), list(skipped))
    if len(usable) < 2:
        raise InputError(
            f"{tracks.source.name} has {counted(len(usable), 'usable track')}, and similarity "
            f"needs at least 2. {' '.join(notes[:10])}".strip()
        )
    vectors = vectors[usable]
    return Embeddings(
        tracks.ids[usable],
        standardize(vectors),
        [artists[at] for at in usable],
        (*tracks.notes, *_with_warning(notes, len(tracks.ids))),
        tracks.source,
    )


def _with_warning(skipped: list[str], tracks: int) -> list[str]:
    """Warn of each skipped file if they are few, and else of their number."""
    if len(skipped) <= _MOST_NAMED:
        return [*map(warning, skipped)]
    total = f"Skipped {len(skipped):,} of {tracks:,} tracks. The notes, or --verbose, say why."
    return [warning(total), *skipped]


def _analyze_all(
    files: list[tuple[int, str, FileState]],
) -> list[tuple[int, FileState, Analysis | str]]:
    """Return each file's analysis, or its name and why it has none."""
    outcomes: list[tuple[int, FileState, Analysis | str]] = []
    for at, path, state in files:
        try:
            outcomes.append((at, state, analyze(path)))
        except UnusableAudioError as error:
            outcomes.append((at, state, f"{path}: {error.reason}"))
    return outcomes

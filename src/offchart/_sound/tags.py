"""Artists and titles from the files' own tags."""

from contextlib import suppress
from dataclasses import replace

from offchart._base.progress import track
from offchart._data.inputs.tracks import Tracks
from offchart._sound.decode import UnusableAudioError, read_header


def with_tags(tracks: Tracks) -> Tracks:
    """Fill in each missing artist and title from the file's tags, where it has them."""
    artists, titles = list(tracks.artists), list(tracks.titles)
    for at, path in track(enumerate(tracks.paths), "Reading tags", len(tracks.paths)):
        if path and not (artists[at] and titles[at]):
            with suppress(UnusableAudioError):
                header = read_header(path)
                artists[at] = artists[at] or header.artist or None
                titles[at] = titles[at] or header.title or None
    return replace(tracks, artists=artists, titles=titles)

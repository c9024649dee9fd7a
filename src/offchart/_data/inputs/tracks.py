"""A music library: a folder of audio files, or a table of `track,artist,title,path`."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._base.reading import Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.columns import read_table

AUDIO_EXTENSIONS = frozenset(
    {".aac", ".aif", ".aifc", ".aiff", ".ape", ".au", ".caf", ".flac", ".m4a", ".m4b", ".mka"}
    | {".mp2", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".w64", ".wav", ".webm", ".wma", ".wv"}
)
TRACK_WORDS = ("track_id", "song_id", "item_id", "id", "track", "song", "item", "clip")
ARTIST_WORDS = ("artist", "artist_id", "artist_name", "artists", "performer", "author", "creator")
TITLE_WORDS = ("title", "track_name", "track_title", "song_name", "song_title", "name")
_PATH_WORDS = ("path", "file", "file_path", "file_name", "audio", "audio_path", "location")

_Row = tuple[str | None, str | None, str | None]


@dataclass(frozen=True)
class Tracks:
    """Tracks in the standard order of their ids. What is not known of one is None.

    Attributes:
        listed: The position of each track of a table, in the table's order. None for a folder.
    """

    ids: Ids
    artists: list[str | None]
    titles: list[str | None]
    paths: list[str | None]
    notes: tuple[str, ...]
    source: Source
    listed: NDArray[np.int32] | None = None


def read_tracks(source: Any, *, need_paths: bool = True) -> Tracks:
    """List the audio files under a folder, or read a table of tracks. No audio file is opened.

    A track with no id of its own is named by its relative path, less the extension. A table's
    relative paths start at the table's folder.
    """
    if isinstance(source, Tracks):
        return source
    if isinstance(source, str | os.PathLike):
        if Path(source).is_dir():
            return _read_folder(Path(source))
        if Path(source).suffix.lower() in AUDIO_EXTENSIONS:
            raise InputError(f"{source} is one audio file. Give a folder, or a table of tracks.")
    return _read_listing(source, need_paths)


def _read_folder(folder: Path) -> Tracks:
    paths, notes, visited = [], [], set()

    def unreadable(error: OSError) -> None:
        notes.append(warning(f"Skipped the folder {error.filename}: {error.strerror}."))

    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        # A link may lead back up the tree. Dot folders are bins and indexes, and a "._" file is
        # macOS's metadata for another.
        first_visit = (real := os.path.realpath(parent)) not in visited
        visited.add(real)
        folders[:] = sorted(name for name in folders if first_visit and not name.startswith("."))
        paths += [
            Path(parent, name)
            for name in files
            if first_visit and Path(name).suffix.lower() in AUDIO_EXTENSIONS and name[:2] != "._"
        ]
    if not paths:
        raise InputError(
            f"{folder} holds no audio files (MP3, Ogg, Opus, FLAC, WAV or M4A). Give a folder "
            "that does, or a table with the columns track, artist and path."
        )
    names = _ids_of_files([path.relative_to(folder).as_posix() for path in paths])
    rows = {name: (None, None, str(path)) for name, path in zip(names, paths, strict=True)}
    return replace(_sorted(dict(rows), notes, Source(str(folder))), listed=None)


def _ids_of_files(files: list[str]) -> list[str]:
    """Drop each file's extension, unless two files would then be one track."""
    names = [os.fsencode(file).decode(errors="backslashreplace") for file in files]
    stems = [name.removesuffix(Path(name).suffix) for name in names]
    uses = Counter(stems + names)
    return [stem if uses[stem] == 1 else name for name, stem in zip(names, stems, strict=True)]


def _read_listing(source: Any, need_paths: bool) -> Tracks:
    words = TRACK_WORDS, ARTIST_WORDS, TITLE_WORDS, _PATH_WORDS
    table = read_table(source, name="the tracks", headings=sum(words, ()))
    columns = [table.named(*each) for each in words]
    if not table.has_header and len(table.names) == 3:
        columns = [0, 1, None, 2]
    if columns[3] is None and (need_paths or columns[0] is None):
        raise InputError(
            f"{table.name} has no {'path' if need_paths else 'track'} column: it has "
            f"{table.headings()}. Name its columns track, artist and path."
        )
    found = [None if column is None else table.strings(column) for column in columns]
    blank: list[str | None] = [None] * len(found[0] or found[3] or ())
    ids, artists, titles, paths = (each or blank for each in found)
    if columns[0] is None:
        files = list({path for path in paths if path})
        id_of = dict(zip(files, _ids_of_files(files), strict=True))
        ids = [path and id_of[path] for path in paths]

    rows: dict[str, _Row] = {}
    located = _located(paths, source)
    for at, (track, *row) in enumerate(zip(ids, artists, titles, located, strict=True)):
        if track and list(rows.setdefault(track, (row[0], row[1], row[2]))) != row:
            raise InputError(
                f'{table.where(at)}: the track "{track}" is listed again, with other details. '
                "Give each track an id of its own."
            )
    if not rows:
        raise InputError(f"{table.name} lists no tracks.")
    notes = list(table.notes)
    if nameless := ids.count(None):
        notes.append(warning(f"Skipped {counted(nameless, 'row')} of {table.name} with no track."))
    return _sorted(rows, notes, table.source)


def _located(paths: list[str | None], source: Any) -> list[str | None]:
    """Start relative paths at the table's folder or, if only that finds files, the current one."""
    folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
    some = [path for path in paths[:100] if path]
    here, there = (any(os.path.lexists(base / path) for path in some) for base in (Path(), folder))
    base = Path() if here and not there else folder
    return [path and str(base / os.path.expanduser(path)) for path in paths]  # noqa: PTH111


def _sorted(rows: dict[str, _Row], notes: list[str], source: Source) -> Tracks:
    ids, positions = Ids.sort(rows)
    listed = list(rows.values())
    artists, titles, paths = zip(*(listed[at] for at in np.argsort(positions)), strict=True)
    return Tracks(ids, list(artists), list(titles), list(paths), tuple(notes), source, positions)

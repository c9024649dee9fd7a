"""A small study of synthesised tunes, to try the pages."""

from pathlib import Path

import numpy as np

from offchart._base.errors import check_extra
from offchart._base.files import PathLike, scratch_folder
from offchart._data.ids import Ids
from offchart._data.neighbors import from_edges
from offchart._study.create import study_create
from offchart._study.folder import check_new_folder
from offchart._study.result import NewStudy

_COLORS = "Amber Azure Coral Ebony Indigo Ivory Jade Lilac Ochre Olive Ruby Slate Teal Violet"


def study_demo(folder: PathLike) -> NewStudy:
    """Make a study of synthesised tunes, which sets a like tempo against an unlike one.

    Args:
        folder: A new or empty folder. `study_serve` serves it.

    Returns:
        What the study holds.

    Example:
        >>> oc.study_demo("tunes").arms
        ('like-tempo', 'unlike-tempo')
    """
    check_extra("study", "av")
    from offchart._sound.files import write_audio
    from offchart._sound.synthesis import RATE, synthesize

    check_new_folder(Path(folder))
    artists = Ids(f"{color} Synth" for color in _COLORS.split())
    tempos = np.linspace(70, 160, len(artists))
    sources, targets = np.nonzero(~np.eye(len(artists), dtype=bool))
    gaps = np.abs(tempos[sources] - tempos[targets])
    arms = {
        "like-tempo": from_edges(artists, sources, targets, 1 / gaps),
        "unlike-tempo": from_edges(artists, sources, targets, gaps),
    }
    with scratch_folder() as clips:
        for at, (artist, tempo) in enumerate(zip(artists, tempos, strict=True)):
            tags = {"artist": artist, "title": f"Tune at {tempo:.0f} beats a minute"}
            tune = synthesize(at, seconds=12, tempo=float(tempo))
            write_audio(clips / f"tune-{at}.flac", tune, RATE, tags=tags)
        return study_create(
            folder,
            clips=clips,
            network=arms,
            title="A trial listening study",
            per_arm=3,
            min_seconds=3,
            attention_checks=1,
            consent='The tunes are synthesised and the artists simulated. Search for "synth".',
            effect=1,
        )

"""A small study of synthesised tunes, to try the participant's pages."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from offchart._audio.encode import write_audio
from offchart._audio.synthesis import RATE, synthesize
from offchart._core.ids import Ids
from offchart._core.neighbors import from_edges
from offchart._prove.study.assemble import Sources
from offchart._prove.study.create import Settings, check_new_folder, create_study

_COLORS = "Amber Azure Coral Ebony Indigo Ivory Jade Lilac Ochre Olive Ruby Slate Teal Violet"
_SETTINGS = Settings(
    title="A trial listening study",
    per_arm=3,
    min_seconds=3,
    attention_checks=1,
    consent='The tunes are synthesised and the artists simulated. Search for "synth".',
    effect=1,
)


def create_demo(folder: Path) -> None:
    """Write a study that sets tunes of a like tempo against tunes of an unlike one."""
    check_new_folder(folder)
    artists = Ids(f"{color} Synth" for color in _COLORS.split())
    tempos = np.linspace(70, 160, len(artists))
    sources, targets = np.nonzero(~np.eye(len(artists), dtype=bool))
    gaps = np.abs(tempos[sources] - tempos[targets])
    arms = {
        "like-tempo": from_edges(artists, sources, targets, 1 / gaps),
        "unlike-tempo": from_edges(artists, sources, targets, gaps),
    }
    with TemporaryDirectory() as clips:
        for at, (artist, tempo) in enumerate(zip(artists, tempos, strict=True)):
            tags = {"artist": artist, "title": f"Tune at {tempo:.0f} beats a minute"}
            tune = synthesize(at, seconds=12, tempo=float(tempo))
            write_audio(Path(clips, f"tune-{at}.flac"), tune, RATE, tags=tags)
        create_study(folder, Sources(arms), _SETTINGS, catalog=clips)

import pytest

from offchart import InputError
from offchart._data.inputs.tracks import read_tracks


def test_a_folders_tracks_are_named_by_their_paths(tmp_path):
    (tmp_path / "live").mkdir()
    (tmp_path / "live/loop").symlink_to(tmp_path)
    for name in ("a.mp3", "a.flac", "live/b.c.OGG", "caf\udce9.wav", "._a.mp3", "cover.jpg"):
        (tmp_path / name).touch()
    tracks = read_tracks(tmp_path)
    assert tracks.ids == ["a.flac", "a.mp3", "caf\\xe9", "live/b.c"]
    assert tracks.paths[3] == str(tmp_path / "live/b.c.OGG")


@pytest.mark.parametrize(
    "text",
    [
        "track,artist,path\n2,B,b.mp3\n1,,a.mp3\n",
        "File Name;Artist;Track ID\r\na.mp3;;1\r\n\r\nb.mp3;B;2\r\nb.mp3;B;2\r\n",
        "2\tB\tb.mp3\n1\t\ta.mp3\n",
    ],
)
def test_a_tables_paths_start_at_its_folder(tmp_path, text):
    (tmp_path / "tracks.csv").write_text(text)
    tracks = read_tracks(tmp_path / "tracks.csv")
    assert (tracks.ids, tracks.artists) == (["1", "2"], [None, "B"])
    assert tracks.paths == [str(tmp_path / "a.mp3"), str(tmp_path / "b.mp3")]


def test_paths_that_only_exist_from_the_current_folder_start_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lists").mkdir()
    (tmp_path / "a.mp3").touch()
    (tmp_path / "lists/tracks.csv").write_text("artist,path\nA,a.mp3\n")
    tracks = read_tracks("lists/tracks.csv")
    assert (tracks.ids, tracks.paths) == (["a"], ["a.mp3"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"track": ["a"], "artist": ["A"]}, 'no path column: it has "track", "artist"'),
        ({"track": ["a", "a"], "path": ["x.mp3", "y.mp3"]}, 'row 2: the track "a" is listed again'),
        ("song.mp3", "one audio file"),
    ],
)
def test_bad_tables_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_tracks(source)


def test_a_folder_with_no_audio_is_refused(tmp_path):
    with pytest.raises(InputError, match="no audio files"):
        read_tracks(tmp_path)

import numpy as np
import pandas as pd
import pytest

from offchart import InputError
from offchart._data.inputs.embeddings import read_embeddings
from offchart._data.inputs.tracks import read_tracks

IDS = ["007", "b", "nan"]
VECTORS = np.array([[0.5, -1.25, 2], [1.5, 0, 3], [-0.25, 1, 4]], np.float32)
WIDE = pd.DataFrame(VECTORS).add_prefix("d").assign(film=IDS)[["film", "d0", "d1", "d2"]]
LISTS = pd.DataFrame({"item_id": IDS, "embedding": VECTORS.tolist()})

WRITERS = {
    "wide.csv": lambda path: WIDE[::-1].to_csv(path, index=False),
    "numbered.csv": lambda path: WIDE.to_csv(path),
    "indexed.csv": lambda path: pd.DataFrame(VECTORS, IDS).to_csv(path),
    "digits.csv": lambda path: pd.DataFrame(VECTORS, IDS).to_csv(path, index_label="id"),
    "german.csv": lambda path: WIDE.to_csv(path, index=False, sep=";", decimal=","),
    "glove.txt": lambda path: WIDE.to_csv(path, index=False, header=False, sep=" "),
    "genres.xlsx": lambda path: WIDE.assign(genre="noir").to_excel(path, index=False),
    "wide.parquet": lambda path: WIDE.to_parquet(path),
    "lists.parquet": lambda path: LISTS.to_parquet(path),
    "lists.jsonl": lambda path: LISTS.to_json(path, orient="records", lines=True),
    "lists.csv": lambda path: LISTS.to_csv(path, index=False),
    "arrays.csv": lambda path: LISTS.assign(embedding=list(VECTORS)).to_csv(path, index=False),
    "both.npz": lambda path: np.savez(path, ids=IDS, vectors=VECTORS),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_layout_gives_the_same_vectors(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = read_embeddings(tmp_path / name)
    assert found.ids == IDS
    np.testing.assert_array_equal(found.vectors, VECTORS)


@pytest.mark.parametrize(("name", "save"), [("v.npy", np.save), ("v.txt", np.savetxt)])
def test_rows_with_no_ids_follow_the_table_of_tracks(tmp_path, name, save):
    save(tmp_path / name, VECTORS)
    tracks = read_tracks({"track": ["z", "x", "y"], "artist": ["Z", "X", "Y"]}, need_paths=False)
    found = read_embeddings(tmp_path / name, tracks)
    assert (found.ids, found.artists) == (["x", "y", "z"], ["X", "Y", "Z"])
    np.testing.assert_array_equal(found.vectors, VECTORS[[1, 2, 0]])
    assert read_embeddings(tmp_path / name).ids == ["0", "1", "2"]


def test_what_cannot_be_used_is_counted():
    vectors = np.array([[1, 0], [0, 1], [0, 0], [np.nan, 1], [1, 1]])
    tracks = read_tracks({"track": list("abcdx")}, need_paths=False)
    found = read_embeddings((list("abcde"), vectors), tracks)
    assert found.ids == ["a", "b"]
    assert found.notes == (
        'Warning: Skipped 1 track with no vector: "x".',
        "Skipped 1 vector with no track in the tracks.",
        'Warning: Skipped 2 vectors of zeros or with a missing or infinite value: "c", "d".',
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((["a", "a", "b"], VECTORS), 'more than one vector for "a"'),
        ((["a", "b"], VECTORS), "3 vectors for 2 ids"),
        (VECTORS[0], r"shape \(3,\)"),
        (VECTORS[:1], "1 usable vector"),
        ({"id": ["a", "b"], "vector": [[1.0, 2.0], [1.0]]}, "1 numbers in row 2"),
        ({"id": ["a", "b"], "genre": ["x", "y"]}, "no vectors"),
        (WIDE.assign(d1=["1", "2", "two"]), 'row 3: "d1" is "two"'),
        ("missing.npy", "No such file"),
    ],
)
def test_bad_vectors_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_embeddings(source)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.savez(tmp_path / "v.npz", ids=np.array(IDS, object), vectors=VECTORS)
    with pytest.raises(InputError, match="not plain arrays"):
        read_embeddings(tmp_path / "v.npz")


def test_a_short_first_vector_is_not_a_header(tmp_path):
    (tmp_path / "v.csv").write_text("a,0,1\nb,1,0\n")
    assert read_embeddings(tmp_path / "v.csv").ids == ["a", "b"]

"""What `--json` prints of a command whose answer is a file."""

from offchart._data.records import SCHEMA_VERSION, Provenance, Record


class Written(Record):
    """What all such commands print."""

    schema_version: int = SCHEMA_VERSION
    kind: str
    notes: tuple[str, ...]
    provenance: Provenance


class WrittenLists(Written):
    """From `recommend` and `audience`: the file, its rows, and the distinct users and items."""

    output: str
    rows: int
    users: int
    items: int


class WrittenNetwork(Written):
    """From `audio similar`."""

    kind: str = "audio"
    output: str
    nodes: int
    edges: int


class WrittenSplit(Written):
    """What `write_split` wrote: the path of each file, and its number of rows."""

    kind: str = "split"
    train: str
    train_rows: int
    test: str
    test_rows: int

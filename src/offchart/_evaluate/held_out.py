"""The training and test logs of an evaluation, and what there is to say about them."""

from offchart._base.words import counted
from offchart._data.holdout import ignored_times, split_log
from offchart._data.ids import match
from offchart._data.interactions import Interactions, clicked_only
from offchart._data.sparse import reindex, shared_entries
from offchart._engine.blocks import spans
from offchart._evaluate.records import DataSize

_BLOCK_USERS = 1 << 15


def size_of(log: Interactions) -> DataSize:
    """Return the numbers of users, items and distinct pairs."""
    return DataSize(users=len(log.user_ids), items=len(log.item_ids), interactions=log.matrix.nnz)


def hold_out(log: Interactions, seed: int) -> tuple[Interactions, Interactions, list[str]]:
    """Return a random 80/20 split, and the note that says so."""
    train, test = split_log(log, seed=seed)
    note = (
        f"No test file was given, so models were fitted on a random 80% of {log.source.name} "
        f"and tested on the other 20% (seed {seed})."
    )
    return train, clicked_only(test), [note, *ignored_times(log)]


def check_test(train: Interactions, test: Interactions) -> list[str]:
    """Refuse a test log that does not go with the training log, and describe how they overlap."""
    names = train.source.name, test.source.name
    rows, user_notes = match(train.user_ids, test.user_ids, noun="user", names=names)
    _, item_notes = match(train.item_ids, test.item_ids, noun="item", names=names)
    notes = [*test.notes, *user_notes, *item_notes]
    if cold := int((rows < 0).sum()):
        notes.append(
            f"{names[1]} has {counted(cold, 'cold user')}, with no row in {names[0]}. "
            "Those who get no list count 0."
        )
    columns, shared = test.item_ids.find(train.item_ids), 0
    for block in spans(len(rows), _BLOCK_USERS):
        seen = reindex(train.matrix, rows[block], columns, len(test.item_ids))
        shared += shared_entries(seen, test.matrix[block])
    if shared:
        notes.append(
            f"{names[1]} shares {counted(shared, 'pair')} with {names[0]}. Items that a user "
            "already has are not recommended, and so cannot be hits, unless --repeats is given."
        )
    return notes

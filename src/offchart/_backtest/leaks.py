"""Signs that an export knew of what came after its date."""

from scipy.sparse import csr_array

from offchart._base.notes import warning
from offchart._base.numerals import percent
from offchart._base.words import counted, sample
from offchart._data.inputs.log import LogRows
from offchart._data.interactions import Interactions
from offchart._data.sparse import column_sums, pattern, reindex
from offchart._models.fitted import FittedModel
from offchart._ranking.blocks import listed_pairs, lists_with_each_item

_ADVICE = "Train each export on what offchart split --at DATE writes to train."
# If a minority of users came back, and nearly all of an export's did, it chose them with hindsight.
_NEARLY_ALL, _MINORITY, _FEWEST_USERS = 0.95, 0.5, 30
# Any recommender finds a user's next items more often than another user's list does.
_FEWEST_BY_CHANCE, _FAR_FEWER = 20, 0.25


def leak_notes(
    model: FittedModel, date: str, past: Interactions, following: Interactions, whole: LogRows
) -> list[str]:
    """Return a note for each sign.

    Args:
        past: The rows before the export's date. `following` is those of the period after it.
        whole: The whole log.
    """
    signs = []
    for noun, exported, before, ever in (
        ("user", model.user_ids, past.user_ids, whole.user_ids),
        ("item", model.item_ids, past.item_ids, whole.item_ids),
    ):
        later = exported[(before.find(exported) < 0) & (ever.find(exported) >= 0)]
        if len(later):
            signs.append(
                f"It lists {counted(len(later), noun)} ({sample(later)}) with no row in the log "
                f"before {date} and some after. Unless it scores new {noun}s without their rows, "
                f"it was trained on later ones. {_ADVICE}"
            )
    returned = following.user_ids.find(past.user_ids) >= 0
    listed = model.user_ids.find(past.user_ids) >= 0
    few_returned = listed.sum() >= _FEWEST_USERS and returned.mean() < _MINORITY
    if few_returned and returned[listed].mean() > _NEARLY_ALL:
        signs.append(
            f"Nearly all of its users came back after {date}, and only "
            f"{percent(returned.mean(), 0)} of the log's did. A policy that is fitted to it knows "
            "who will come. Export the lists of all users."
        )
    if _leaves_out_what_followed(model, past, following):
        signs.append(
            "Its lists hold almost none of what users went on to pick, though they often hold the "
            f"same items for other users. It probably left them out as already seen. {_ADVICE}"
        )
    return [warning(sign, f"The export of {date}") for sign in signs]


def _leaves_out_what_followed(
    model: FittedModel, past: Interactions, following: Interactions
) -> bool:
    """Whether users' new items are in their own lists far less often than in others' lists."""
    if model.export is None:
        return False
    picked, had = (_in_ids_of(model, log) for log in (following, past))
    new = picked > had
    share_of_lists = lists_with_each_item(model) / len(model.user_ids)
    by_chance = column_sums(new, binary=True) @ share_of_lists
    return bool(
        by_chance >= _FEWEST_BY_CHANCE and listed_pairs(model, new) < _FAR_FEWER * by_chance
    )


def _in_ids_of(model: FittedModel, log: Interactions) -> csr_array:
    rows, columns = log.user_ids.find(model.user_ids), model.item_ids.find(log.item_ids)
    return pattern(reindex(log.matrix, rows, columns, len(model.item_ids)))

"""Signs that an export knew of what came after its date."""


from offchart._base.notes import Note
from offchart._base.numerals import percent
from offchart._base.words import counted, sample
from offchart._core.interactions import Interactions
from offchart._inputs.log import LogRows
from offchart._scorers.fitted import FittedModel

_ADVICE = "Train each export on what offchart split --at DATE writes to train."
# If a minority of users came back, and nearly all of an export's did, it chose them with hindsight.
_NEARLY_ALL, _MINORITY, _FEWEST_USERS = 0.95, 0.5, 30


def leak_notes(
    model: FittedModel, date: str, past: Interactions, following: Interactions, whole: LogRows
) -> list[Note]:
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
    return [Note(sign, f"The export of {date}", "leak") for sign in signs]

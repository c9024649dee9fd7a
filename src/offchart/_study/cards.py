"""A catalogue with no audio: each item is shown as an image, a text, or both."""

import os
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from offchart._base.errors import InputError
from offchart._base.reading import Reading
from offchart._base.words import counted, sample
from offchart._data.arguments import TableLike
from offchart._data.inputs.columns import read_table
from offchart._study.blanking import Blanked, blank
from offchart._study.catalog import Item
from offchart._study.folder import CARDS_TO_CHECK

_HEADINGS = {
    "id": ("item", "item_id", "id", "track"),
    "title": ("title", "name"),
    "artist": ("artist", "author", "creator", "brand"),
    "file": ("image", "path"),
    "text": ("text", "description"),
}
_LARGEST_SIDE = 900
_MOST_NAMED = 10


class UnusableImageError(InputError):
    """A file that gives no picture."""


class Cards(NamedTuple):
    """A table's cards. `to_check` has those whose blanking a person should look at, by id."""

    items: list[Item]
    notes: list[str]
    to_check: dict[str, Blanked]


def read_cards(source: TableLike, reading: Reading | None = None) -> Cards:
    """Read a table of `item` and `image` or `text`. Images' paths start at the table's folder."""
    home = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
    words = [word for words in _HEADINGS.values() for word in words]
    table = read_table(source, reading, name="the cards", headings=words)
    found = {field: table.named(*words) for field, words in _HEADINGS.items()}
    columns = {field: table.strings(at) for field, at in found.items() if at is not None}
    if "id" not in columns or not columns.keys() & {"file", "text"}:
        raise InputError(
            f"{table.name} has the columns {sample(table.names, 12)}. A table of cards has item, "
            "and image or text or both; title and artist are shown at the end."
        )
    items: dict[str, Item] = {}
    to_check = {}
    blanked = 0
    for row, label in enumerate(columns["id"]):
        if label is None or label in items:
            fault = "has no item" if label is None else f"repeats the item {sample([label])}"
            raise InputError(f"{table.where(row)} {fault}. Give each card an id of its own.")
        title, artist, image, text = (
            columns[field][row] if field in columns else None
            for field in ("title", "artist", "file", "text")
        )
        if text:
            blind = blank(text, title, artist)
            blanked += blind.text != text
            text = blind.text
            if blind.clues or blind.damage:
                to_check[label] = blind
        items[label] = Item(label, title, artist, image and str(home / image), text)
    notes = [f"Blanked the title or artist in the text of {counted(blanked, 'card')}."]
    all_notes = [*table.notes, *notes * (blanked > 0), *_doubts(to_check)]
    return Cards(list(items.values()), all_notes, to_check)


def _doubts(to_check: dict[str, Blanked]) -> list[str]:
    clues = [label for label, each in to_check.items() if each.clues]
    damaged = [label for label, each in to_check.items() if each.damage]
    doubts = {
        "A word of the title or artist may still give away": clues,
        "Blanking took what looks like an ordinary word, and may have damaged": damaged,
    }
    return [
        f"{doubt} {counted(len(labels), 'card')}: {sample(labels, _MOST_NAMED)}. "
        f"The study's {CARDS_TO_CHECK} lists them all."
        for doubt, labels in doubts.items()
        if labels
    ]


def write_card(source: Path, target: Path) -> None:
    """Write an image as a JPEG of bounded size that has only its pixels."""
    try:
        with Image.open(source) as opened:
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnusableImageError(f"{source}: cannot be read as an image.") from error
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    bare = Image.new("RGB", image.size, "white")
    bare.paste(image, mask=image)
    bare.save(target, quality=85)

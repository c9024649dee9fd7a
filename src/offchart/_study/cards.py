"""A catalogue with no audio: each item is shown as an image, a text, or both."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._base.words import counted, sample
from offchart._data.arguments import TableLike
from offchart._data.inputs.columns import read_table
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
_BLANK = "[\N{HORIZONTAL ELLIPSIS}]"
_BETWEEN_MAKERS = re.compile(r"[;,&/]|\band\b")
_NOT_SURNAMES = {"jr", "sr", "ii", "iii", "inc", "ltd", "co"}
# Shorter words, and these, are too common to give a name away.
_SHORTEST_CLUE = 4
_COMMON_WORDS = {"about", "from", "into", "over", "that", "their", "this", "what", "with", "your"}


class UnusableImageError(InputError):
    """A file that gives no picture."""


class Blanked(NamedTuple):
    """A text without its names.

    Attributes:
        clues: Words of the title or the maker that are still in the text.
        damage: What was blanked although its lower case suggests an ordinary word.
    """

    text: str
    clues: list[str]
    damage: list[str]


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
            blind = _blank(text, title, artist)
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
        warning(
            f"{doubt} {counted(len(labels), 'card')}: {sample(labels, _MOST_NAMED)}. "
            f"The study's {CARDS_TO_CHECK} lists them all."
        )
        for doubt, labels in doubts.items()
        if labels
    ]


def _blank(text: str, title: str | None, maker: str | None) -> Blanked:
    """Blank the title and the maker in any letter case, and the maker's surname as a name."""
    names = sorted(filter(None, (title, maker)), key=len, reverse=True)
    damage = []
    for name in names:
        pattern = _whole(name, re.IGNORECASE)
        damage += [each for each in pattern.findall(text) if each.islower() and each != name]
        text = pattern.sub(_BLANK, text)
    for surname in _surnames(maker or ""):
        for spelling in (surname, surname.title(), surname.upper()):
            text = _whole(spelling).sub(_BLANK, text)
    telling = {word.casefold() for name in names for word in _words(name)} - _COMMON_WORDS
    clues = [w for w in _words(text) if len(w) >= _SHORTEST_CLUE and w.casefold() in telling]
    return Blanked(text, list(dict.fromkeys(clues)), list(dict.fromkeys(damage)))


def _whole(name: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", flags)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _surnames(makers: str) -> list[str]:
    """Return the last word of each name. In "King, Stephen", both count as one."""
    surnames = []
    for name in _BETWEEN_MAKERS.split(makers):
        words = [word.strip(".()") for word in name.split()]
        surnames += [w for w in words if len(w) > 1 and w.lower() not in _NOT_SURNAMES][-1:]
    return surnames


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

"""A catalogue with no audio: each item is shown as an image, a text, or both."""

import re
from pathlib import Path

from PIL import Image, ImageOps

from offchart._base.errors import InputError
from offchart._base.words import counted, sample
from offchart._inputs.columns import read_table
from offchart._prove.study.catalog import Item

_HEADINGS = {
    "id": ("item", "item_id", "id", "track"),
    "title": ("title", "name"),
    "artist": ("artist", "author", "creator", "brand"),
    "file": ("image", "path"),
    "text": ("text", "description"),
}
_LARGEST_SIDE = 900
_BLANK = "[\N{HORIZONTAL ELLIPSIS}]"


class UnusableImageError(InputError):
    """A file that gives no picture."""


def read_cards(path: str) -> tuple[list[Item], list[str]]:
    """Return the items of a table of `item` and `image` or `text`, and notes."""
    words = [word for words in _HEADINGS.values() for word in words]
    table = read_table(path, name="the cards", headings=words)
    found = {field: table.named(*words) for field, words in _HEADINGS.items()}
    columns = {field: table.strings(at) for field, at in found.items() if at is not None}
    if "id" not in columns or not columns.keys() & {"file", "text"}:
        raise InputError(
            f"{table.name} has the columns {sample(table.names, 12)}. A table of cards has item, "
            "and image or text or both; title and artist are shown at the end."
        )
    items: dict[str, Item] = {}
    blanked = 0
    for row, label in enumerate(columns["id"]):
        if label is None or label in items:
            fault = "has no item" if label is None else f"repeats the item {sample([label])}"
            raise InputError(f"{table.where(row)} {fault}. Give each card an id of its own.")
        title, artist, image, text = (
            columns[field][row] if field in columns else None
            for field in ("title", "artist", "file", "text")
        )
        blind = text and _without(text, [title, artist])
        blanked += blind != text
        items[label] = Item(label, title, artist, image and str(Path(path).parent / image), blind)
    notes = [f"Blanked the title or artist in the text of {counted(blanked, 'card')}."]
    return list(items.values()), [*table.notes, *notes * (blanked > 0)]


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


def _without(text: str, names: list[str | None]) -> str:
    for name in sorted(filter(None, names), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", _BLANK, text, flags=re.IGNORECASE)
    return text

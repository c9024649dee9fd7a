"""The invited users, with their personal links."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from offchart._base.errors import InputError
from offchart._data.inputs.columns import read_table
from offchart._study.export import write_for_spreadsheet
from offchart._study.folder import DEFAULT_URL, INVITATIONS, Study

_BEFORE_CODE = "?code="


class Invitation(NamedTuple):
    """A user, the secret of their link, and the address that goes before it."""

    user: str
    code: str
    url: str


def personal_link(url: str, code: str) -> str:
    """Return the link that lets its holder in, on any device."""
    return f"{url.rstrip('/')}/{_BEFORE_CODE}{code}"


def public_url(url: str) -> str | None:
    """Return the address that the organiser gave, or None if it is that of whatever serves."""
    return None if url == DEFAULT_URL else url


def write_invitations(study: Study, users: Sequence[str], folder: Path) -> None:
    links = [personal_link(study.manifest.url, code.decode()) for code in study.codes]
    write_for_spreadsheet(folder / INVITATIONS, {"user": list(users), "link": links})


def read_invitations(study: Study, folder: Path) -> list[Invitation]:
    """Return every invitation. An organiser may edit or delete the file, which has the names."""
    listed = {}
    if not len(study.codes):
        return []
    with suppress(InputError):
        table = read_table(folder / INVITATIONS, headings=("user", "link"))
        users, links = table.named("user"), table.named("link")
        if users is not None and links is not None:
            for user, link in zip(table.strings(users), table.strings(links), strict=True):
                url, _, code = (link or "").partition(_BEFORE_CODE)
                listed[code] = Invitation(user or "", code, url)
    return [
        listed.get(code) or Invitation(f"Invitation {number}", code, study.manifest.url)
        for number, code in enumerate((each.decode() for each in study.codes), start=1)
    ]

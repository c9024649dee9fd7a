"""The address and headers of a request, made from templates that may name keys."""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote

import httpx

from offchart._base.errors import InputError, option

_VARIABLE = re.compile(r"\{env:(\w+)\}")
_KEY_PARAMETER = re.compile(r"(?<=[?&])([^=&]*(?:key|token|secret|auth|sig)[^=&]*)=[^&{]*", re.I)
_HOST_AND_REST = re.compile(r"([^/]*/*[^/?#]*)([^#]*)")
_EXAMPLE = "https://api.example.com/similar/{item}"


class Address:
    """An address with a place for the item. No message may quote it, since it may hold a key.

    Attributes:
        host: Its host and port.
        without_keys: The template, less any password and the values of parameters such as api_key.
    """

    def __init__(self, template: str) -> None:
        self._template = _VARIABLE.sub(lambda found: quote(_variable(found), safe=""), template)
        self.host = host_of(self.of("item"), option("url"))
        start, rest = _HOST_AND_REST.findall(template)[0]
        if "{item}" not in rest or "{item}" in start:
            raise InputError(
                f"{option('url')} needs {{item}} after its host, where each id goes, as in "
                f"'{_EXAMPLE}'."
            )
        self.without_keys = self.host + _KEY_PARAMETER.sub(r"\1=", rest)

    def of(self, item: str) -> str:
        """Return the address for an item, whose id stays one piece of text whatever it holds."""
        # A path of "." or ".." would be read as a move between folders.
        escaped = quote(item, safe="") if item.strip(".") else "%2E" * len(item)
        return self._template.replace("{item}", escaped)


def host_of(address: str, name: str) -> str:
    """Return the host and port of a web address, and refuse any other kind."""
    try:
        url = httpx.URL(address)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16:
            return url.netloc.decode()
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InputError(f"{name} is not a web address. Start it with https:// or http:// and a host.")


def fill_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers with each `{env:NAME}` replaced."""
    filled = {name: _VARIABLE.sub(_variable, value).strip() for name, value in headers.items()}
    for place, (name, value) in enumerate(filled.items(), 1):
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[ -~]+", value)):
            raise InputError(
                f"Header {place} cannot be sent. It needs a name and a value in plain ASCII on one "
                "line, as in 'Authorization: Bearer {env:TOKEN}'."
            )
    return filled


def _variable(found: re.Match[str]) -> str:
    if value := os.environ.get(found[1], "").strip():
        return value
    raise InputError(f"The environment variable {found[1]} is empty or not set. Set it to the key.")

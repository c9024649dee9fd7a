"""Last.fm's API: where it is, and what its replies and error codes mean."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from offchart._base.web import RefusedError, RequestError, asked_wait, quoted

KEY_VARIABLE = "LASTFM_API_KEY"
URL_VARIABLE = "LASTFM_API_URL"

_URL = "https://ws.audioscrobbler.com/2.0/"
_TEMPORARY = {2, 8, 11, 16, 29}  # no such service, failed, offline, try again, rate limit
_WRONG_REQUEST = f"The request was wrong. Check {URL_VARIABLE}, if it is set."
_NEEDS_NO_LOGIN = f"This call should need no login. Check {URL_VARIABLE}, and the key's account."
_ADVICE = {
    **dict.fromkeys((3, 5, 6, 7), _WRONG_REQUEST),
    **dict.fromkeys((4, 9, 13), _NEEDS_NO_LOGIN),
    **dict.fromkeys((2, 8, 11, 16), "The fault is at Last.fm, and should pass."),
    10: f"The key is wrong. Check {KEY_VARIABLE}.",
    26: "The key is suspended. Ask Last.fm about it, or get another.",
    29: "This address has made too many requests. The limit should pass.",
}


def api_key() -> str:
    """Return the key in the environment, or "" for none."""
    return os.environ.get(KEY_VARIABLE, "").strip()


def api_url() -> str:
    """Return the API's address, which the environment may replace."""
    return os.environ.get(URL_VARIABLE) or _URL


def address_of(url: str, key: str, **query: str | int) -> str:
    """Return the address of a call, such as `method="artist.getinfo", artist="+44"`."""
    if "artist" in query:
        # Last.fm decodes this parameter twice, so a "+" that is encoded once becomes a space.
        twice = re.compile(r"\+|%(?=[0-9A-Fa-f]{2})")
        query["artist"] = twice.sub(lambda found: quote(found[0]), str(query["artist"]))
    return f"{url}?{urlencode({**query, 'api_key': key, 'format': 'json'})}"


def read_reply(status: int, headers: Mapping[str, str], content: bytes, key: str) -> dict[str, Any]:
    """Return a reply's JSON. The body decides, since errors may have status 200.

    Raises:
        RequestError: A failure that should pass, or a `RefusedError` for one that will not.
    """
    try:
        body = dict(json.loads(content))
        if 200 <= status < 300 and "error" not in body:
            return body
        code = int(body["error"])
    except (ValueError, TypeError, KeyError, RecursionError):
        text = f"HTTP status {status}, with a reply that is not the API's."
        raise RequestError(text, None, asked_wait(status, headers)) from None
    text = f'error {code}, "{quoted(body.get("message", ""), [key])}". {_ADVICE.get(code, "")}'
    kind = RequestError if code in _TEMPORARY else RefusedError
    raise kind(text.strip(), code, asked_wait(status, headers))


def is_temporary(failure: RequestError) -> bool:
    """Return whether the same request may work later."""
    return failure.code is None or failure.code in _TEMPORARY


def as_list(found: Any) -> Any:
    """Wrap a lone entry in a list: Last.fm leaves the brackets off a list of one."""
    return [found] if isinstance(found, dict) else found

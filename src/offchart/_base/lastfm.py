"""Last.fm's API: where it is, and what its replies and error codes mean."""

import json
import os
from collections.abc import Mapping
from typing import Any

from offchart._base.web import RequestError, quoted, retry_after

KEY_VARIABLE = "LASTFM_API_KEY"
URL_VARIABLE = "LASTFM_API_URL"

_URL = "https://ws.audioscrobbler.com/2.0/"
_TEMPORARY = {8, 11, 16, 29}  # failed, offline, try again, rate limit
_WRONG_REQUEST = f"The request was wrong. Check {URL_VARIABLE}, if it is set."
_NEEDS_NO_LOGIN = f"This call should need no login. Check {URL_VARIABLE}, and the key's account."
_ADVICE = {
    **dict.fromkeys((2, 3, 5, 6, 7), _WRONG_REQUEST),
    **dict.fromkeys((4, 9, 13), _NEEDS_NO_LOGIN),
    **dict.fromkeys((8, 11, 16), "The fault is at Last.fm, and should pass."),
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


def read_reply(status: int, headers: Mapping[str, str], content: bytes, key: str) -> dict[str, Any]:
    """Return a reply's JSON, or raise `RequestError`. The body decides: errors have status 200."""
    try:
        body = dict(json.loads(content))
        if 200 <= status < 300 and "error" not in body:
            return body
        code = int(body["error"])
    except (ValueError, TypeError, KeyError, RecursionError):
        text = f"HTTP status {status}, with a reply that is not the API's."
        raise RequestError(text, None, retry_after(headers)) from None
    text = f'error {code}, "{quoted(body.get("message", ""), [key])}". {_ADVICE.get(code, "")}'
    raise RequestError(text.strip(), code, retry_after(headers))


def is_temporary(failure: RequestError) -> bool:
    """Return whether the same request may work later."""
    return failure.code is None or failure.code in _TEMPORARY


def as_list(found: Any) -> Any:
    """Return a list of the API's as a list. Its JSON is made from XML, where one is no list."""
    return [found] if isinstance(found, dict) else found

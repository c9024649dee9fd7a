"""A Last.fm user's most played artists, by the API's `user.getTopArtists`."""

import asyncio
import re
import time
from typing import Any

from offchart._base.errors import InputError
from offchart._base.lastfm import address_of, api_key, api_url, as_list, is_temporary, read_reply
from offchart._base.notes import logger
from offchart._base.web import RequestError, WebClient

TOP = 20

# Error 6 stands for any bad parameter, so only its message can tell that the name is at fault.
_NO_SUCH_USER = re.compile(r"user not found|no user|invalid user|no such user", re.IGNORECASE)
_PRIVATE = 17
_RATE = 4  # requests a second; the service allows five
_LOOKUP_SECONDS, _CHECK_SECONDS = 8, 4
_UNAVAILABLE = "Last.fm is not answering just now. Try again in a minute, or search by name."


class LastFm:
    """One client for all participants, since the service's limit is on this server's address."""

    def __init__(self, key: str, url: str) -> None:
        self._key, self._url = key, url
        self._client = WebClient(url, rate=_RATE, retries=2)

    @classmethod
    def from_environment(cls) -> "LastFm | None":
        """Return a client if an API key is set."""
        return cls(api_key(), api_url()) if api_key() else None

    def close(self) -> None:
        self._client.close()

    def check_key(self) -> None:
        """Make one request that needs no user, and log a warning if it fails."""
        try:
            self._ask({"method": "chart.gettopartists", "limit": 1}, _CHECK_SECONDS, retries=0)
        except RequestError as failure:
            logger.warning(
                f"The Last.fm key did not work: {failure} The search by name still does."
            )

    async def top_artists(self, user: str) -> list[str]:
        """Return up to 20 names. An `InputError` carries a message for the participant."""
        # Not in the framework's threads, which a Last.fm that hangs would take from the answers.
        return await asyncio.to_thread(self._top_artists, user, time.monotonic() + _LOOKUP_SECONDS)

    def _top_artists(self, user: str, deadline: float) -> list[str]:
        query = {"method": "user.gettopartists", "user": user, "period": "overall"}
        names: list[str] = []
        for page in range(1, TOP + 1):
            try:
                body = self._ask({**query, "limit": TOP, "page": page}, deadline - time.monotonic())
            except RequestError as failure:
                raise _refusal(failure, user) from None
            found, pages = _read_page(body)
            names += found
            if len(names) >= TOP or page >= pages or not found:
                break
        return names[:TOP]

    def _ask(
        self, query: dict[str, str | int], seconds: float, retries: int | None = None
    ) -> dict[str, Any]:
        return self._client.get(
            address_of(self._url, self._key, **query),
            lambda reply: read_reply(*reply, self._key),
            retries=retries,
            seconds=seconds,
        )


def _refusal(failure: RequestError, user: str) -> InputError:
    """Return what to tell the participant. What they cannot mend is logged for the organiser."""
    if _NO_SUCH_USER.search(str(failure)):
        return InputError("Last.fm has no user of that name. Check its spelling.")
    if failure.code == _PRIVATE:
        return InputError("That Last.fm profile is private. Search by name instead.")
    _log(failure, user)
    if is_temporary(failure):
        return InputError(_UNAVAILABLE)
    return InputError("This study cannot use Last.fm just now. Search by name instead.")


def _log(failure: RequestError, user: str) -> None:
    """Log a failure without the participant's Last.fm name, which is never kept."""
    text = re.sub(rf"(?<!\w){re.escape(user)}(?!\w)", "[name]", str(failure), flags=re.IGNORECASE)
    logger.warning(f"A request to Last.fm failed: {text}")


def _read_page(body: dict[str, Any]) -> tuple[list[str], int]:
    try:
        chart = body["topartists"]
        listed = as_list(chart.get("artist", []))
        pages = int(chart.get("@attr", {}).get("totalPages", 1))
        return [str(artist["name"]) for artist in listed], pages
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        logger.warning("A request to Last.fm failed: its reply has no list of artists.")
        raise InputError(_UNAVAILABLE) from error

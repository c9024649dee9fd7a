"""Last.fm's similar artists, by `artist.getSimilar`, and their plays, by `artist.getInfo`."""

from typing import Any

import jmespath

from offchart._base import lastfm
from offchart._base.errors import InputError
from offchart._base.web import RefusedError, Reply, WebClient
from offchart._gather.address import host_of
from offchart._gather.journal import Link, ServiceAnswer, as_id, as_number

_PAPERS_LINKS = 20
_NO_SUCH_ARTIST = 6, 7


class LastFmArtists:
    """Last.fm, which takes two requests for each artist."""

    rate = 1.0  # A crawl goes on for hours, and Last.fm suspends keys for sustained haste.

    def __init__(self, k: int | None) -> None:
        self._key, self._url, self._k = lastfm.api_key(), lastfm.api_url(), k or _PAPERS_LINKS
        if not self._key:
            raise InputError(f"Last.fm needs an API key. Set {lastfm.KEY_VARIABLE} to yours.")
        self.host = host_of(self._url, lastfm.URL_VARIABLE)
        self.identity = f"Last.fm, {self._k} similar artists"

    def ask(self, client: WebClient, item: str) -> ServiceAnswer:
        """Return an artist's similar artists and plays."""
        body = self._call(client, method="artist.getsimilar", artist=item, limit=self._k)
        if body is None:
            return ServiceAnswer(known=False)
        if "similarartists" not in body:
            raise RefusedError("a reply with no list of similar artists.")
        artists = lastfm.as_list(jmespath.search("similarartists.artist", body))
        links = [
            Link(as_id(artist.get("name")), as_number(artist.get("match")))
            for artist in (artists if isinstance(artists, list) else [])
            if isinstance(artist, dict)
        ]
        name = as_id(jmespath.search('similarartists."@attr".artist', body))
        about = self._call(client, method="artist.getinfo", artist=item)
        plays = as_number(jmespath.search("artist.stats.playcount", about))
        return ServiceAnswer(links[: self._k], plays, name or None)

    def _call(self, client: WebClient, **query: str | int) -> dict[str, Any] | None:
        return client.get(lastfm.address_of(self._url, self._key, **query), self._read)

    def _read(self, reply: Reply) -> dict[str, Any] | None:
        try:
            return lastfm.read_reply(*reply, self._key)
        except RefusedError as failure:
            if failure.code in _NO_SUCH_ARTIST:
                return None
            raise InputError(f"Last.fm refuses: {failure}") from None

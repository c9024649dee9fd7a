"""Any service that answers in JSON, with JMESPath expressions that say where things are."""

import json
import re
from http import HTTPStatus
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from offchart._base.errors import InputError, option
from offchart._base.web import RefusedError, Reply, RequestError, WebClient, asked_wait
from offchart._base.words import sample
from offchart._gather.address import Address
from offchart._gather.journal import Link, ServiceAnswer, as_id, as_number

_UNKNOWN = HTTPStatus.NOT_FOUND, HTTPStatus.GONE
_TRY_LATER = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS
_FIELD_OF_EACH = re.compile(r"([^|]*\[\*?\])\.([^|]+)")


class _Path:
    """A JMESPath expression.

    JMESPath drops the entries that lack a field, which would pair `similar[].score` with the wrong
    `similar[].id`. So a field of each entry is looked up entry by entry, and gaps stay in place.
    """

    def __init__(self, keyword: str, text: str) -> None:
        self.name = f"{option(keyword)} {text!r}"
        try:
            whole = jmespath.compile(text)
        except (JMESPathError, RecursionError) as error:
            raise InputError(
                f"{self.name} is not a JMESPath expression, such as 'similar[].id'. A key with "
                """a dash or a space needs double quotes: '"similar-items"[].id'."""
            ) from error
        parts = _FIELD_OF_EACH.fullmatch(text.strip())
        split = parts and whole.parsed["type"] == "projection"
        self._outer = jmespath.compile(parts[1]) if parts and split else whole
        self._field = jmespath.compile(parts[2]) if parts and split else None

    def find(self, body: Any) -> Any:
        try:
            found = self._outer.search(body)
            if self._field is None or not isinstance(found, list):
                return found
            return [self._field.search(entry) for entry in found]
        except (JMESPathError, TypeError) as error:
            raise RefusedError(f"a reply that {self.name} does not fit.") from error


class JsonService:
    """A service given by its address and by the paths into its replies."""

    rate = 5.0

    def __init__(self, url: str, path: str, similarity: str | None, popularity: str | None) -> None:
        self._address = Address(url)
        self._targets = _Path("path", path)
        self._similarity = _Path("similarity_path", similarity) if similarity else None
        self._popularity = _Path("popularity_path", popularity) if popularity else None
        self.host = self._address.host
        self.identity = json.dumps([self._address.without_keys, path, similarity, popularity])

    def ask(self, client: WebClient, item: str) -> ServiceAnswer:
        """Return the service's answer about an item."""
        return client.get(self._address.of(item), self._read)

    def _read(self, reply: Reply) -> ServiceAnswer:
        if reply.status in _UNKNOWN:
            return ServiceAnswer(known=False)
        if reply.status == HTTPStatus.NO_CONTENT:
            return ServiceAnswer()
        body = _json_of(reply)
        found = self._targets.find(body)
        if found is None:
            return self._without_list(body, reply)
        targets = [as_id(each) for each in (found if isinstance(found, list) else [found])]
        if targets and not any(targets):
            raise RefusedError(
                f"a reply with no ids at {self._targets.name}. The path must end at each item's "
                "id, as 'similar[].id' does."
            )
        similarities, _ = _numbers(self._similarity, body, len(targets))
        popularities, own = _numbers(self._popularity, body, len(targets))
        return ServiceAnswer(list(map(Link, targets, similarities, popularities)), own)

    def _without_list(self, body: Any, reply: Reply) -> ServiceAnswer:
        """Some services leave an empty list out, and some report an error with status 200."""
        fields = body if isinstance(body, dict) else {}
        keys = f" Its keys are {sample(fields, 8)}." if fields else ""
        text = f"a reply with nothing at {self._targets.name}.{keys}"
        if fields.get("error") or fields.get("errors"):
            raise RequestError(text, retry_after=asked_wait(reply.status, reply.headers))
        own = self._popularity.find(body) if self._popularity else None
        return ServiceAnswer(popularity=as_number(own), no_list=text)


def _numbers(path: _Path | None, body: Any, links: int) -> tuple[list[float | None], float | None]:
    """Return a number for each link if the path finds a list, or else the one that it finds."""
    found = path.find(body) if path else None
    if path is None or not isinstance(found, list):
        return [None] * links, as_number(found)
    if len(found) != links:
        raise RefusedError(f"a reply with {links} ids, but {len(found)} values at {path.name}.")
    return [as_number(each) for each in found], None


def _json_of(reply: Reply) -> Any:
    """Return the body of a good reply. That of a bad one is never quoted: it may repeat a key."""
    status, wait = f"HTTP status {reply.status}.", asked_wait(reply.status, reply.headers)
    if reply.status == HTTPStatus.UNAUTHORIZED:
        raise InputError(f"The service wants a key, or refuses this one: {status}")
    if 200 <= reply.status < 300:
        try:
            return json.loads(reply.content)
        except (ValueError, RecursionError):
            raise RequestError("a reply that is not JSON.", retry_after=wait) from None
    if wait or reply.status in _TRY_LATER or reply.status >= 500:
        raise RequestError(status, retry_after=wait)
    raise RefusedError(status)

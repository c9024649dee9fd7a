"""One request: whose it is, whether it is one too many, and the ways to answer it."""

import re
import secrets
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from offchart._study.favorites import Favorites
from offchart._study.folder import CODE_LENGTH, Study
from offchart._study.invitations import Invitation, read_invitations
from offchart._study.lastfm import LastFm
from offchart._study.storage import Participant, Storage, hashed
from offchart._study.web.pages import render

_CODE = re.compile(f"[0-9a-f]{{{CODE_LENGTH}}}")
_REMEMBER_SECONDS = 90 * 24 * 3600
_MOST_BUCKETS = 50_000


class Limit:
    """A token bucket for each key: `burst` requests at once, and then `rate` a second."""

    def __init__(self, *, burst: int, rate: float) -> None:
        self._burst, self._rate = burst, rate
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, key: str) -> None:
        """Count a request, or refuse it with status 429."""
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.pop(key, (self._burst, now))
            tokens = min(self._burst, tokens + (now - then) * self._rate)
            self._buckets[key] = tokens - (tokens >= 1), now
            if len(self._buckets) > _MOST_BUCKETS:
                self._buckets.popitem(last=False)
        if tokens < 1:
            wait = int((1 - tokens) / self._rate) + 1
            message = "That was too many requests at once. Wait a moment, and try again."
            raise HTTPException(429, message, {"Retry-After": str(wait)})


@dataclass(frozen=True)
class Limits:
    """The limits on rate, set so that a lecture hall behind one address stays below them."""

    per_browser: Limit = field(default_factory=lambda: Limit(burst=300, rate=10))
    per_address: Limit = field(default_factory=lambda: Limit(burst=10_000, rate=300))
    consents_per_address: Limit = field(default_factory=lambda: Limit(burst=1_000, rate=0.5))
    lookups_per_browser: Limit = field(default_factory=lambda: Limit(burst=10, rate=0.1))
    lookups_per_address: Limit = field(default_factory=lambda: Limit(burst=1_000, rate=0.5))


@dataclass(frozen=True)
class Service:
    """What all requests share."""

    folder: Path
    study: Study
    storage: Storage
    favorites: Favorites
    token: str
    lastfm: LastFm | None
    limits: Limits = field(default_factory=Limits)

    @cached_property
    def invitations(self) -> dict[str, Invitation]:
        """Each invitation, by the hash under which the database would know its participant."""
        return {hashed(each.code): each for each in read_invitations(self.study, self.folder)}


class Visit:
    """A request, and the secret code by which its browser is known."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        self.manifest = self.service.study.manifest
        self.address = request.client.host if request.client else ""
        code = self.cookie("code")
        self.is_new = not is_code(code)
        self.code = new_code() if self.is_new else code

    @property
    def csrf(self) -> str:
        """What a form must send back. Another site cannot read the cookie that it comes from."""
        return digest("csrf", self.code)

    @property
    def invited(self) -> int | None:
        """The row of the invited user, if this browser came by an invitation."""
        return self.service.study.invitation(self.code)

    def participant(self) -> Participant:
        found = self.service.storage.find(self.code)
        if found is None:
            raise HTTPException(403, "This browser is not taking part in the study.")
        return found

    def cookie(self, role: str) -> str:
        return self.request.cookies.get(self._cookie_name(role), "")

    def remember(
        self, response: Response, role: str, value: str | None, seconds: int = _REMEMBER_SECONDS
    ) -> Response:
        """Set a cookie, or with None remove it."""
        response.set_cookie(
            self._cookie_name(role),
            value or "",
            max_age=seconds if value else 0,
            path=None,
            secure=self.request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )
        return response

    def page(self, name: str, *, status: int = 200, **values: Any) -> Response:
        # Templates get these settings and not the manifest, which names the arms.
        shared = {
            "title": self.manifest.title,
            "audio": self.manifest.medium == "audio",
            "prolific": self.manifest.prolific,
            "csrf": self.csrf,
            "code": self.code,
            "root": "../" * (self.request.url.path.count("/") - 1) or "./",
            "base_url": str(self.request.base_url),
        }
        return HTMLResponse(render(name, **shared, **values), status)

    def message(
        self, heading: str, text: str, *, status: int = 200, back: bool = False
    ) -> Response:
        return self.page("message", status=status, heading=heading, text=text, back=back)

    def _cookie_name(self, role: str) -> str:
        return f"study-{self.manifest.id[:8]}-{role}"


async def _visit(request: Request) -> Visit:
    visit = Visit(request)
    if not visit.is_new:
        visit.service.limits.per_browser.spend(visit.code)
    visit.service.limits.per_address.spend(visit.address)
    # A sibling subdomain could plant a cookie, so the browser's own word is asked as well.
    site = request.headers.get("Sec-Fetch-Site", "same-origin")
    if request.method == "POST" and site not in ("same-origin", "none"):
        raise HTTPException(403, "That form came from another site, so nothing was changed.")
    return visit


Visitor = Annotated[Visit, Depends(_visit)]


async def _submission(visit: Visitor, csrf: Annotated[str, Form()] = "") -> Visit:
    if not same_secret(csrf, visit.csrf):
        raise HTTPException(403, "That page was out of date, or cookies are switched off.")
    return visit


Submitter = Annotated[Visit, Depends(_submission)]


def new_code() -> str:
    return secrets.token_hex(CODE_LENGTH // 2)


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def digest(purpose: str, secret: str) -> str:
    return sha256(f"{purpose}:{secret}".encode(errors="replace")).hexdigest()


def same_secret(given: str, wanted: str) -> bool:
    return secrets.compare_digest(digest("compare", given), digest("compare", wanted))


def onward(page: str = "./") -> Response:
    """Send the browser on, by default to wherever the participant now stands."""
    return RedirectResponse(page, 303)

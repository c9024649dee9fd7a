"""One request: whose it is, and the ways to answer it."""

import re
import secrets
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
from offchart._study.web.limits import Limits
from offchart._study.web.pages import render

_CODE = re.compile(f"[0-9a-f]{{{CODE_LENGTH}}}")
_REMEMBER_SECONDS = 90 * 24 * 3600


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
        self.code = secrets.token_hex(CODE_LENGTH // 2) if self.is_new else code

    @property
    def csrf(self) -> str:
        """What a form must send back. Another site cannot read the cookie that it comes from."""
        return digest("csrf", self.code)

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


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def digest(purpose: str, secret: str) -> str:
    return sha256(f"{purpose}:{secret}".encode(errors="replace")).hexdigest()


def same_secret(given: str, wanted: str) -> bool:
    return secrets.compare_digest(digest("compare", given), digest("compare", wanted))


def onward(page: str = "./") -> Response:
    """Send the browser on, by default to wherever the participant now stands."""
    return RedirectResponse(page, 303)

"""Who may see the organiser's pages. Each sign-in has a secret of its own, kept on the server."""

import secrets
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Response

from offchart._study.web.visit import Visit, Visitor, digest, onward, same_secret

_SIGNED_IN_SECONDS = 7 * 24 * 3600


class NotSignedInError(Exception):
    """A request for one of the organiser's pages, from anyone else."""


def sign_in(visit: Visit, token: str) -> Response:
    if not same_secret(token.strip(), visit.service.token):
        return visit.page("sign_in", status=403, wrong=True)
    cookie = secrets.token_hex(24)
    visit.service.storage.sign_in(_secret(visit, cookie), _SIGNED_IN_SECONDS)
    return visit.remember(onward("admin"), "admin", cookie, seconds=_SIGNED_IN_SECONDS)


def sign_out(visit: Visit) -> Response:
    visit.service.storage.sign_out(_secret(visit, visit.cookie("admin")))
    return visit.remember(onward("admin"), "admin", None)


def organiser_csrf(visit: Visit) -> str:
    """Return what the organiser's forms must send back."""
    return digest("csrf", visit.cookie("admin"))


def _secret(visit: Visit, cookie: str) -> str:
    """Mix the token in, so that a new token ends every sign-in."""
    return digest(cookie, visit.service.token)


def _organiser(visit: Visitor) -> Visit:
    if not visit.service.storage.is_signed_in(_secret(visit, visit.cookie("admin"))):
        raise NotSignedInError
    return visit


Organiser = Annotated[Visit, Depends(_organiser)]


def _submission(visit: Organiser, csrf: Annotated[str, Form()] = "") -> Visit:
    if not same_secret(csrf, organiser_csrf(visit)):
        raise HTTPException(403, "That page was out of date. Go back, reload it and try again.")
    return visit


SubmittingOrganiser = Annotated[Visit, Depends(_submission)]

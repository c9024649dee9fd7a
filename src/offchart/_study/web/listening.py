"""The trials. Until the last answer, the browser knows each one only by a random key."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import FileResponse

from offchart._study.catalog import Item
from offchart._study.folder import MEDIA
from offchart._study.storage import Participant, Row, TrialAnswer
from offchart._study.web.visit import Submitter, Visit, Visitor, onward

router = APIRouter()

_EPOCH = "Thu, 01 Jan 1970 00:00:00 GMT"
_SLACK_SECONDS = 0.25  # between the browser's clock and ours


@router.api_route("/clip/{key}", methods=["GET", "HEAD"])
def clip(visit: Visitor, key: str) -> Response:
    item = _item(visit, _reached(visit.participant(), key))
    if item is None or item.file is None:
        raise HTTPException(404)
    # Left to itself, the response would derive both headers from the file, and so identify it.
    headers = {"ETag": f'"{key}"', "Last-Modified": _EPOCH}
    media_type = "audio/mpeg" if visit.manifest.medium == "audio" else "image/jpeg"
    return FileResponse(visit.service.folder / MEDIA / item.file, 200, headers, media_type)


@router.post("/answer")
def answer(
    visit: Submitter,
    key: Annotated[str, Form()],
    familiarity: Annotated[Literal["unknown", "artist", "song"], Form()],
    rating: Annotated[int, Form(ge=1, le=5)],
    listened: Annotated[float, Form(ge=0, allow_inf_nan=False)],
    replays: Annotated[int, Form(ge=0, le=100_000)] = 0,
) -> Response:
    """Store an answer. The redirect, which is sent after the commit, acknowledges it."""
    participant = visit.participant()
    trial = _reached(participant, key)
    if trial.answered_at is None:
        # The browser reports the time, and the server's clock bounds it.
        listened = min(listened, max(0, time.time() - participant.active_at))
        if listened + _SLACK_SECONDS < _least_seconds(visit, _item(visit, trial)):
            raise HTTPException(409, "Please take a little longer over this one.")
        given = TrialAnswer(familiarity, rating, round(listened, 1), replays)
        visit.service.storage.answer(participant.number, trial.position, given)
    return onward()


def trial_page(visit: Visit, participant: Participant) -> Response:
    trial = participant.current
    assert trial is not None
    item = _item(visit, trial)
    return visit.page(
        "trial",
        key=trial.key,
        position=trial.position,
        total=len(participant.trials),
        least=_least_seconds(visit, item),
        has_file=bool(item and item.file),
        text=item and item.text,
        asked_rating=trial.asked_rating,
    )


def end_page(visit: Visit, participant: Participant) -> Response:
    failed_url = None if participant.attentive else visit.manifest.failed_check_url
    return visit.page(
        "end",
        heard=[(trial, item) for trial in participant.trials if (item := _item(visit, trial))],
        completion_url=failed_url or visit.manifest.completion_url,
    )


def _reached(participant: Participant, key: str) -> Row:
    """Return the participant's own trial of this key, if they have come as far."""
    current = participant.current
    for trial in participant.trials:
        if trial.key == key and (trial.answered_at is not None or trial is current):
            return trial
    raise HTTPException(404)


def _item(visit: Visit, trial: Row) -> Item | None:
    catalog = visit.service.study.catalog
    return None if trial.item is None else catalog.items[catalog.ids.positions[trial.item]]


def _least_seconds(visit: Visit, item: Item | None) -> float:
    if item is None:
        return 0
    least = visit.manifest.min_seconds
    return least if item.seconds is None else min(least, int(item.seconds - 0.5))

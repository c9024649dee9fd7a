"""Coming in and leaving: consent, favourites and withdrawal."""

import re
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool

from offchart._base.errors import InputError
from offchart._study.folder import is_closed
from offchart._study.plan import MOST_FAVORITES, draw
from offchart._study.storage import Participant
from offchart._study.web.listening import end_page, trial_page
from offchart._study.web.visit import Submitter, Visit, Visitor, is_code, onward

router = APIRouter()

_SECONDS_TO_ANSWER = 12
_PROLIFIC_ID = re.compile("[0-9a-z]{1,64}")
# This cookie is the same for everyone. It says only that somebody took part in this browser.
_USED = "used"


@router.api_route("/", methods=["GET", "HEAD"])
def home(
    visit: Visitor,
    code: str | None = None,
    prolific_id: Annotated[str | None, Query(alias="PROLIFIC_PID")] = None,
) -> Response:
    """Show the step that the participant has come to."""
    if code is not None:
        return _follow_link(visit, code.strip())
    if prolific_id is not None and visit.manifest.prolific:
        return _come_from_prolific(visit, prolific_id.strip().lower())
    participant = visit.service.storage.find(visit.code)
    if participant is None:
        return _consent_page(visit)
    if participant.trials:
        return (
            trial_page(visit, participant) if participant.current else end_page(visit, participant)
        )
    invited = visit.service.study.invitation(visit.code)
    if invited is None:
        return _favorites_page(visit)
    plan = partial(draw, visit.service.study, participant.number, invited=invited)
    visit.service.storage.assign(participant.number, plan, seeded_by="invitation")
    return trial_page(visit, visit.participant())


@router.post("/consent")
def consent(visit: Submitter) -> Response:
    storage = visit.service.storage
    if storage.find(visit.code):
        return onward()
    if refusal := _refusal(visit):
        return visit.message(*refusal, status=403)
    visit.service.limits.consents_per_address.spend(visit.address)
    storage.consent(
        visit.code, second_go=bool(visit.cookie(_USED)), prolific_id=_prolific_id(visit)
    )
    return onward()


@router.get("/search")
def search(visit: Visitor, q: Annotated[str, Query(max_length=200)]) -> list[tuple[int, str]]:
    if visit.participant().trials:
        raise HTTPException(403, "The search closes when the study starts.")
    favorites = visit.service.favorites
    return [(node, favorites.names[node]) for node in favorites.search(q)]


@router.post("/start")
async def start(
    visit: Submitter,
    favorite: Annotated[list[int], Form(default_factory=list)],
    lastfm: Annotated[str, Form(max_length=64)] = "",
) -> Response:
    """Draw the trials from favourites. Neither they nor the Last.fm name are stored."""
    participant = await run_in_threadpool(visit.participant)
    if participant.trials or visit.manifest.invite_only:
        return onward()
    picked = [node for node in dict.fromkeys(favorite) if node in visit.service.favorites.names]
    try:
        if lastfm.strip():
            picked = await _from_lastfm(visit, lastfm.strip())
        seeded_by = "lastfm" if lastfm.strip() else "favorites"
        await run_in_threadpool(_begin, visit, participant, picked, seeded_by)
    except InputError as error:
        return _favorites_page(visit, picked=picked, problem=str(error))
    return onward()


@router.get("/leave")
def leave_page(visit: Visitor) -> Response:
    visit.participant()
    return visit.page("leave")


@router.post("/leave")
def leave(
    visit: Submitter, choice: Annotated[Literal["decline", "erase", "forget"], Form()]
) -> Response:
    participant = visit.service.storage.find(visit.code)
    if choice == "decline" and participant:
        # The consent page was still open in another tab.
        return onward("leave")
    if choice == "erase":
        visit.service.storage.erase(visit.code)
    heading, text = {
        "decline": ("That is fine", "Nothing about you was stored. You can close this page."),
        "erase": ("You have withdrawn", "All of your answers are erased. You can close this page."),
        "forget": ("Thank you", "This browser has forgotten you. Your answers are kept."),
    }[choice]
    if visit.manifest.prolific and choice != "forget":
        text += " Please return your submission on Prolific."
    page = visit.remember(visit.message(heading, text, back=choice == "forget"), "prolific", None)
    return _hand_over(visit, page, participant, None)


def _hand_over(
    visit: Visit, response: Response, leaving: Participant | None, code: str | None
) -> Response:
    """Give the browser another code, or none. If its participant saw any item, mark it as used."""
    if leaving and leaving.trials and code != visit.code:
        visit.remember(response, _USED, "yes")
    return visit.remember(response, "code", code)


def _follow_link(visit: Visit, code: str) -> Response:
    """Move the code of a personal link into the cookie, and out of the address bar."""
    service = visit.service
    if not is_code(code) or (
        service.study.invitation(code) is None and not service.storage.find(code)
    ):
        raise HTTPException(404, "This link is not valid. Check that all of it was copied.")
    return _hand_over(visit, onward(), service.storage.find(visit.code), code)


def _come_from_prolific(visit: Visit, prolific_id: str) -> Response:
    """Keep the id in a cookie until consent. An id is no secret, so it opens nobody's answers."""
    if not _PROLIFIC_ID.fullmatch(prolific_id):
        raise HTTPException(400, "This link has no valid Prolific id. Open it from Prolific again.")
    response = visit.remember(onward(), "prolific", prolific_id)
    before = visit.service.storage.find(visit.code)
    if before and before.prolific_id != prolific_id:
        return _hand_over(visit, response, before, None)
    return response


def _prolific_id(visit: Visit) -> str | None:
    given = visit.cookie("prolific")
    return given if visit.manifest.prolific and _PROLIFIC_ID.fullmatch(given) else None


def _refusal(visit: Visit) -> tuple[str, str] | None:
    """Return a heading and a reason, if this newcomer may not take part."""
    service, prolific_id = visit.service, _prolific_id(visit)
    come_back = "If you have begun, go on in the same browser, or open your private link."
    if is_closed(service.folder):
        return "This study is closed", f"It takes no new participants. {come_back}"
    if visit.manifest.invite_only and service.study.invitation(visit.code) is None:
        return "By invitation only", "Please open the link that you were sent."
    if visit.manifest.prolific and prolific_id is None:
        return "Please come through Prolific", f"Open this study from Prolific. {come_back}"
    if prolific_id and service.storage.has_had_a_go(prolific_id):
        return "You have already taken part", f"Each Prolific id has one go. {come_back}"
    return None


def _consent_page(visit: Visit) -> Response:
    if refusal := _refusal(visit):
        return visit.message(*refusal)
    manifest = visit.manifest
    clips = manifest.per_arm * len(manifest.arms)
    page = visit.page(
        "consent",
        clips=clips,
        minutes=max(1, round(clips * (manifest.min_seconds + _SECONDS_TO_ANSWER) / 60)),
        invited=visit.service.study.invitation(visit.code) is not None,
        checks=manifest.attention_checks > 0,
        paragraphs=[each for each in manifest.consent.split("\n\n") if each.strip()],
    )
    return visit.remember(page, "code", visit.code)


def _favorites_page(
    visit: Visit, *, picked: list[int] | None = None, problem: str = ""
) -> Response:
    return visit.page(
        "favorites",
        status=422 if problem else 200,
        picked=[(node, visit.service.favorites.names[node]) for node in picked or ()],
        most=MOST_FAVORITES,
        lastfm=visit.service.lastfm is not None,
        problem=problem,
    )


async def _from_lastfm(visit: Visit, user: str) -> list[int]:
    service = visit.service
    if service.lastfm is None:
        raise InputError("This study does not use Last.fm. Search by name instead.")
    service.limits.lookups_per_browser.spend(visit.code)
    service.limits.lookups_per_address.spend(visit.address)
    picked = service.favorites.named(await service.lastfm.top_artists(user))
    if not picked:
        raise InputError(
            "None of that user's top artists is in this study. Search by name instead."
        )
    return picked


def _begin(visit: Visit, participant: Participant, picked: list[int], seeded_by: str) -> None:
    if not 1 <= len(picked) <= MOST_FAVORITES:
        raise InputError(f"Please pick from 1 to {MOST_FAVORITES} favourites.")
    plan = partial(draw, visit.service.study, participant.number, favorites=picked)
    if not visit.service.storage.assign(participant.number, plan, seeded_by=seeded_by):
        raise InputError("We found too little for these favourites. Please add or change a few.")

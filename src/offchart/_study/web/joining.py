"""Coming in and leaving: consent, favourites and withdrawal."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool

from offchart._base.errors import InputError
from offchart._study.folder import CODE_LENGTH, StudyManifest, is_closed
from offchart._study.plan import MOST_FAVORITES, draw
from offchart._study.storage import Participant
from offchart._study.web.listening import end_page, trial_page
from offchart._study.web.visit import Submitter, Visit, Visitor, digest, is_code, onward

router = APIRouter()

_SECONDS_TO_ANSWER = 12
_PROLIFIC_ID = re.compile("[0-9a-z]{1,64}")
# This cookie is the same for everyone. It says only that somebody took part in this browser.
_USED = "used"

Leaving = Literal["decline", "erase", "forget"]


@router.api_route("/", methods=["GET", "HEAD"])
def home(
    visit: Visitor,
    code: str | None = None,
    prolific_id: Annotated[str | None, Query(alias="PROLIFIC_PID")] = None,
) -> Response:
    """Show the step that the participant has come to."""
    if code is not None or (prolific_id is not None and visit.manifest.prolific):
        return _arrive(visit, code, prolific_id or "", confirmed=False)
    participant = visit.service.storage.find(visit.code)
    if participant is None:
        return _consent_page(visit)
    if participant.trials:
        return (
            trial_page(visit, participant) if participant.current else end_page(visit, participant)
        )
    if visit.invited is None:
        return _favorites_page(visit)
    plan = partial(draw, visit.service.study, participant.number, invited=visit.invited)
    visit.service.storage.assign(participant.number, plan, seeded_by="invitation")
    return trial_page(visit, visit.participant())


@router.post("/switch")
def switch(
    visit: Submitter,
    code: Annotated[str | None, Form()] = None,
    prolific_id: Annotated[str, Form()] = "",
) -> Response:
    """Let somebody else have this browser, now that its participant has agreed."""
    return _arrive(visit, code, prolific_id, confirmed=True)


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
    user = lastfm.strip()
    try:
        seeds = await _from_lastfm(visit, user) if user else picked
        await run_in_threadpool(
            _begin, visit, participant, seeds, "lastfm" if user else "favorites"
        )
    except InputError as error:
        return _favorites_page(visit, picked=picked, problem=str(error))
    return onward()


@router.get("/leave")
def leave_page(visit: Visitor) -> Response:
    visit.participant()
    return visit.page("leave", invited=visit.invited is not None)


@router.get("/forget")
def forget_page(visit: Visitor) -> Response:
    visit.participant()
    return visit.page("forget", way_back=_way_back(visit.manifest))


@router.post("/leave")
def leave(visit: Submitter, choice: Annotated[Leaving, Form()]) -> Response:
    storage = visit.service.storage
    participant = storage.find(visit.code)
    if choice == "decline" and participant:
        # The consent page was still open in another tab.
        return onward("leave")
    if choice != "forget" and visit.invited is not None:
        # Someone who has seen the items is no longer blind to them.
        storage.opt_out(
            visit.code, "withdrew" if participant and participant.trials else "declined"
        )
    # On to a page of its own, so that a reload does not send the form again.
    response = visit.remember(onward(f"left?choice={choice}"), "prolific", None)
    if choice == "erase" and participant:
        storage.erase(visit.code)
        # There is nothing left for their id to unlock.
        participant = replace(participant, prolific_id=None)
    return _hand_over(visit, response, participant, None)


@router.get("/left")
def left(visit: Visitor, choice: Leaving) -> Response:
    if visit.service.storage.find(visit.code):
        return onward()
    if choice == "forget":
        text = f"This browser has forgotten you. Your answers are kept. {_way_back(visit.manifest)}"
        return visit.message("Thank you", text, back=True)
    heading, text = "You have withdrawn", "All of your answers are erased."
    if choice == "decline":
        heading, text = "That is fine", "Nothing about you was stored."
        if len(visit.service.study.codes):
            text += " If you had an invitation, we note only that it is not to be sent again."
    last = (
        "Please return your submission on Prolific."
        if visit.manifest.prolific
        else "You can close this page."
    )
    return visit.message(heading, f"{text} {last}")


def _way_back(manifest: StudyManifest) -> str:
    if manifest.prolific:
        return (
            "To come back, open the study from Prolific in this browser, or open your private "
            "link anywhere."
        )
    return f"To come back, open your {'invitation' if manifest.invite_only else 'private link'}."


def _arrive(visit: Visit, code: str | None, prolific_id: str, *, confirmed: bool) -> Response:
    """Move a link's code, or else its Prolific id, into a cookie and out of the address bar.

    An id is no secret, so by itself it opens nobody's answers.
    """
    storage = visit.service.storage
    present, response = storage.find(visit.code), onward()
    if code is not None:
        code = code.strip()
        link = {"code": code}
        if not is_code(code) or (
            visit.service.study.invitation(code) is None and not storage.find(code)
        ):
            raise HTTPException(404, "This link is not valid. Check that all of it was copied.")
    else:
        prolific_id = prolific_id.strip().lower()
        link = {"prolific_id": prolific_id}
        if not _PROLIFIC_ID.fullmatch(prolific_id):
            raise HTTPException(
                400, "This link has no valid Prolific id. Open it from Prolific again."
            )
        visit.remember(response, "prolific", prolific_id)
        code = _code_of(visit, present, prolific_id)
    if present and code != visit.code and not confirmed and _may_lose_their_place(visit, present):
        return visit.page("switch", link=link, way_back=_way_back(visit.manifest))
    return _hand_over(visit, response, present, code)


def _may_lose_their_place(visit: Visit, present: Participant) -> bool:
    """An invitee has their link already, and someone from Prolific who has finished needs none."""
    has_finished = bool(present.trials) and present.current is None
    return visit.invited is None and not (present.prolific_id and has_finished)


def _code_of(visit: Visit, present: Participant | None, prolific_id: str) -> str | None:
    """Return the code that this browser has for a Prolific id, or None if it needs a new one."""
    if present and present.prolific_id == prolific_id:
        return visit.code
    kept = visit.cookie(_locker(prolific_id))
    if is_code(kept) and visit.service.storage.find(code := _masked(kept, prolific_id)):
        return code
    return None if present else visit.code


def _hand_over(
    visit: Visit, response: Response, leaving: Participant | None, code: str | None
) -> Response:
    """Give the browser another code, or none. If its participant saw any item, mark it as used.

    Someone from Prolific has only one go, so their code stays, in a form that their id unlocks.
    """
    if leaving and code != visit.code:
        if leaving.trials:
            visit.remember(response, _USED, "yes")
        if own := leaving.prolific_id:
            visit.remember(response, _locker(own), _masked(visit.code, own))
    return visit.remember(response, "code", code)


def _locker(prolific_id: str) -> str:
    return f"kept-{digest('locker', prolific_id)[:12]}"


def _masked(code: str, prolific_id: str) -> str:
    """Mask a code with an id, or unmask it: the two are the same step."""
    mask = digest("mask", prolific_id)[:CODE_LENGTH]
    return f"{int(code, 16) ^ int(mask, 16):0{CODE_LENGTH}x}"


def _prolific_id(visit: Visit) -> str | None:
    given = visit.cookie("prolific")
    return given if visit.manifest.prolific and _PROLIFIC_ID.fullmatch(given) else None


def _refusal(visit: Visit) -> tuple[str, str] | None:
    """Return a heading and a reason, if this newcomer may not take part."""
    service, prolific_id = visit.service, _prolific_id(visit)
    come_back = "If you have begun, go on in the same browser, or open your private link."
    if visit.invited is not None and service.storage.has_withdrawn(visit.code):
        return "You have withdrawn", "Your answers are erased, and this invitation has ended."
    if is_closed(service.folder):
        return "This study is closed", f"It takes no new participants. {come_back}"
    if visit.manifest.invite_only and visit.invited is None:
        return "By invitation only", "Please open the link that you were sent."
    if visit.manifest.prolific and prolific_id is None:
        return "Please come through Prolific", f"Open this study from Prolific. {come_back}"
    if prolific_id and service.storage.has_had_a_go(prolific_id):
        lost = "If you have neither, ask the organiser on Prolific for a new private link."
        return "You have already taken part", f"Each Prolific id has one go. {come_back} {lost}"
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
        invited=visit.invited is not None,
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
    try:
        service.limits.lookups_per_browser.spend(visit.code)
        service.limits.lookups_per_address.spend(visit.address)
    except HTTPException as refusal:
        # An error page would lose the favourites that were picked.
        raise InputError(refusal.detail) from refusal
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

"""Coming in and leaving: consent, favourites and withdrawal."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool

from offchart._base.errors import InputError
from offchart._prove.study.plan import MOST_FAVORITES, draw
from offchart._prove.study.storage import Participant
from offchart._prove.study.web.listening import end_page, trial_page
from offchart._prove.study.web.visit import Submitter, Visit, Visitor, is_code, onward

router = APIRouter()

_SECONDS_TO_ANSWER = 12


@router.api_route("/", methods=["GET", "HEAD"])
def home(visit: Visitor, code: str | None = None) -> Response:
    """Show the step that the participant has come to."""
    if code is not None:
        return _follow_link(visit, code.strip())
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
    plan = draw(visit.service.study, participant.number, invited=invited)
    visit.service.storage.assign(participant.number, plan, seeded_by="invitation")
    return trial_page(visit, visit.participant())


@router.post("/consent")
def consent(visit: Submitter) -> Response:
    if not _may_join(visit):
        raise HTTPException(403, "This study is by invitation. Open the link that you were sent.")
    visit.service.limits.consents_per_address.spend(visit.address)
    visit.service.storage.consent(visit.code)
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
    if choice != "forget":
        visit.service.storage.erase(visit.code)
    heading, text = {
        "decline": ("That is fine", "Nothing about you was stored. You can close this page."),
        "erase": ("You have withdrawn", "All of your answers are erased. You can close this page."),
        "forget": ("Thank you", "This browser has forgotten you. Your answers are kept."),
    }[choice]
    return visit.remember(visit.message(heading, text, back=choice == "forget"), "code", None)


def _follow_link(visit: Visit, code: str) -> Response:
    """Move the code of a personal link into the cookie, and out of the address bar."""
    service = visit.service
    if not is_code(code) or (
        service.study.invitation(code) is None and not service.storage.find(code)
    ):
        raise HTTPException(404, "This link is not valid. Check that all of it was copied.")
    return visit.remember(onward(), "code", code)


def _may_join(visit: Visit) -> bool:
    return not visit.manifest.invite_only or visit.service.study.invitation(visit.code) is not None


def _consent_page(visit: Visit) -> Response:
    if not _may_join(visit):
        return visit.message("By invitation only", "Please open the link that you were sent.")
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
    plan = draw(visit.service.study, participant.number, favorites=picked)
    if not plan:
        raise InputError("We found too little for these favourites. Please add or change a few.")
    visit.service.storage.assign(participant.number, plan, seeded_by=seeded_by)

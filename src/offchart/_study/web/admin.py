"""The organiser's pages. The token is sent in a form, so that no log or Referer holds it."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial
from math import ceil
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, Response

from offchart._base.errors import InputError
from offchart._base.files import scratch_folder
from offchart._base.notes import is_warning
from offchart._data.tables.output import Columns
from offchart._report.api import report
from offchart._study.export import export_columns, write_for_spreadsheet
from offchart._study.folder import set_closed
from offchart._study.invitations import personal_link, public_url
from offchart._study.outcomes import MARGIN, analyze
from offchart._study.result import StudyResults
from offchart._study.web import signing_in
from offchart._study.web.progress import (
    OPTED_OUT,
    STATES,
    Progress,
    invitation_states,
    reached,
    read_progress,
)
from offchart._study.web.signing_in import Organiser, SubmittingOrganiser
from offchart._study.web.visit import Visit, Visitor, new_code, onward

router = APIRouter()

PageNumber = Annotated[int, Query(ge=1)]
Search = Annotated[str, Query(max_length=200)]

_ROWS_A_PAGE = 50
_CHART_WIDTH = 320


@router.get("/admin")
def overview(visit: Organiser) -> Response:
    progress = read_progress(visit.service)
    results = _results(progress)
    return _page(
        visit,
        "admin",
        progress=progress,
        results=results,
        is_warning=is_warning,
        summary=results and results.summary(),
        charts=_charts(results.to_json()) if results else (),
    )


@router.post("/admin")
def sign_in_or_out(
    visit: Visitor, token: Annotated[str, Form()] = "", sign_out: Annotated[bool, Form()] = False
) -> Response:
    return signing_in.sign_out(visit) if sign_out else signing_in.sign_in(visit, token)


@router.post("/admin/close")
def close(visit: SubmittingOrganiser) -> Response:
    return _set_closed(visit, True)


@router.post("/admin/reopen")
def reopen(visit: SubmittingOrganiser) -> Response:
    return _set_closed(visit, False)


@router.get("/admin/participants")
def participants(visit: Organiser, q: Search = "", page: PageNumber = 1) -> Response:
    rows, wanted = _participants(read_progress(visit.service)), q.strip().casefold()
    shown = [row for row in rows if wanted in f"{row['participant']} {row['prolific_id'] or ''}"]
    return _page(
        visit, "participants", everyone=len(rows), query={"q": q}, **_one_page(shown, page)
    )


@router.post("/admin/link")
def new_link(
    visit: SubmittingOrganiser, prolific_id: Annotated[str, Form(pattern="^[0-9a-z]+$")]
) -> Response:
    """Give a way back to someone from Prolific who has lost both their browser and their link."""
    code = new_code()
    if not visit.service.storage.replace_code(prolific_id, code):
        raise HTTPException(404, "No participant has that Prolific id. They may have withdrawn.")
    return _page(visit, "new_link", prolific_id=prolific_id, new_code=code)


@router.get("/admin/invitations")
def invitations(
    visit: Organiser,
    q: Search = "",
    state: str = "",
    page: PageNumber = 1,
) -> Response:
    rows, wanted = invitation_states(visit.service), q.strip().casefold()
    counts = Counter(own for _, own in rows)
    shown = [row for row in rows if state in ("", row[1]) and wanted in row[0].user.casefold()]
    return _page(
        visit,
        "invitations",
        counts={each: counts[each] for each in STATES},
        query={"q": q, "state": state},
        opted_out=OPTED_OUT,
        **_one_page(shown, page),
    )


@router.get("/admin/answers.csv")
def download_answers(visit: Organiser) -> Response:
    return _table("answers.csv", export_columns(visit.service.storage.table(), visit.manifest))


@router.get("/admin/participants.csv")
def download_participants(visit: Organiser) -> Response:
    rows = _participants(read_progress(visit.service))
    names = ["participant", "reached", "usable", "failed_checks", "second_go", "last_seen"]
    names += ["prolific_id"] * visit.manifest.prolific
    return _table("participants.csv", {name: [row[name] for row in rows] for name in names})


@router.get("/admin/invitations.csv")
def download_invitations(visit: Organiser, root: str = "") -> Response:
    # The page says by which address it came. A link on another site must not choose that.
    if not root or visit.request.headers.get("Sec-Fetch-Site") != "same-origin":
        root = str(visit.request.base_url)
    rows = invitation_states(visit.service)
    columns: Columns = {
        "user": [each.user for each, _ in rows],
        "link": [
            None if state == OPTED_OUT else personal_link(public_url(each.url) or root, each.code)
            for each, state in rows
        ],
        "state": [state for _, state in rows],
    }
    return _table("invitations-with-state.csv", columns)


@router.get("/admin/report.html")
def download_report(visit: Organiser) -> Response:
    results = _results(read_progress(visit.service))
    if results is None:
        raise HTTPException(409, "There are too few answers yet for a report.")
    return _download("report.html", "text/html", report(results).write)


def _page(visit: Visit, name: str, **values: Any) -> Response:
    return visit.page(
        name,
        tab=name,
        organiser_csrf=signing_in.organiser_csrf(visit),
        manifest=visit.manifest,
        has_invitations=len(visit.service.study.codes) > 0,
        public_url=public_url,
        **values,
    )


def _one_page(rows: Sequence[Any], page: int) -> dict[str, Any]:
    pages = max(1, ceil(len(rows) / _ROWS_A_PAGE))
    start = (min(page, pages) - 1) * _ROWS_A_PAGE
    shown = rows[start : start + _ROWS_A_PAGE]
    return {"rows": shown, "total": len(rows), "page": min(page, pages), "pages": pages}


def _set_closed(visit: Visit, closed: bool) -> Response:
    try:
        set_closed(visit.service.folder, closed)
    except InputError as error:
        raise HTTPException(409, str(error)) from error
    return onward("../admin")


def _results(progress: Progress) -> StudyResults | None:
    answers = progress.answers
    return analyze(answers, margin=MARGIN, manifest=progress.manifest) if answers else None


@lru_cache(maxsize=1)
def _charts(results_json: str) -> list[tuple[str, str, str]]:
    """Return each chart's title, caption and image. A reload with no new answer draws nothing."""
    from offchart._report.figures import figures_of, svg

    charts = []
    for figure in figures_of(StudyResults.model_validate_json(results_json)):
        image = b64encode(svg(figure, width=_CHART_WIDTH).encode()).decode()
        charts.append((figure.title, figure.caption, f"data:image/svg+xml;base64,{image}"))
    return charts


def _participants(progress: Progress) -> list[dict[str, Any]]:
    # Only the day is given, since the order of arrival could tell who is who.
    return [
        {
            "participant": person.pseudonym,
            "reached": reached(person),
            "usable": progress.usability(person),
            "failed_checks": person.failed_checks,
            "second_go": person.second_go,
            "last_seen": datetime.fromtimestamp(person.active_at, UTC).date().isoformat(),
            "prolific_id": person.prolific_id,
        }
        for person in progress.people
    ]


def _table(name: str, columns: Columns) -> Response:
    return _download(name, "text/csv", partial(write_for_spreadsheet, columns=columns))


def _download(name: str, media_type: str, write: Callable[[Path], None]) -> Response:
    with scratch_folder() as folder:
        write(folder / name)
        content = (folder / name).read_bytes()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, 200, headers, media_type)

"""The organiser's page. The token is sent in a form, so that no log or Referer holds it."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from offchart._base.errors import InputError
from offchart._prove.study.answers import read_answers
from offchart._prove.study.outcomes import MARGIN, analyze
from offchart._prove.study.summary import summary
from offchart._prove.study.web.visit import Visitor, digest, onward, same_secret
from offchart._tables.writing import to_arrow

router = APIRouter()


@router.get("/admin")
def admin(visit: Visitor) -> Response:
    service = visit.service
    if not same_secret(visit.cookie("admin"), digest("admin", service.token)):
        return visit.page("sign_in", status=403, wrong=False)
    try:
        results = analyze(read_answers(to_arrow({**service.storage.table()})), margin=MARGIN)
    except InputError:  # two arms have no answers yet
        results = None
    return visit.page(
        "admin",
        progress=service.storage.progress(),
        needed=visit.manifest.participants_needed,
        summary=results and summary(results),
        notes=results.notes if results else (),
    )


@router.post("/admin")
def sign_in(
    visit: Visitor, token: Annotated[str, Form()] = "", sign_out: Annotated[bool, Form()] = False
) -> Response:
    if sign_out:
        return visit.remember(onward("admin"), "admin", None)
    if not same_secret(token.strip(), visit.service.token):
        return visit.page("sign_in", status=403, wrong=True)
    return visit.remember(onward("admin"), "admin", digest("admin", visit.service.token))

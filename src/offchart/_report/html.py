"""Results as HTML: one page that needs no network, or a summary in a notebook."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined
from platformdirs import user_cache_path

from offchart._base.errors import InputError
from offchart._base.files import atomic
from offchart._base.notes import is_warning
from offchart._report.document import Figure, Section, Table
from offchart._report.figures import sections_of, specification, vega_lite_version
from offchart._report.first_screen import first_screen
from offchart._report.lookup import pack
from offchart._report.result import Result
from offchart._report.style import DARK
from offchart._report.terms import Glossary

# With 1 MB of scripts, and the text and charts, this keeps a page under 5 MB.
_LOOKUP_BYTES = 3_500_000
# Each comes after those that it imports.
_SCRIPTS = "dom", "tips", "tables", "charts", "listing", "lookup"


def page(results: Sequence[Result], *, users: bool) -> str:
    """Return the report of some results, one chapter each. `users` lets it name users."""
    searchable = sum(bool(result.details.listings()) for result in results)
    chapters = [_chapter(each, users, _LOOKUP_BYTES // max(searchable, 1)) for each in results]
    template = _templates().get_template("report.html")
    return template.render(
        chapters=chapters,
        specification=specification,
        dark_colors=DARK,
        chart_library=_chart_library(),
        page_script=_page_script(),
    )


def notebook_summary(result: Result) -> str:
    """Return a result's first screen as plain HTML with no script, in the notebook's colours."""
    template = _templates().get_template("notebook.html")
    return template.render(
        screen=first_screen(result.without_users()),
        notes=_bookkeeping(result.without_users()),
        tables=result.tables,
    )


def _chapter(result: Result, users: bool, lookup_bytes: int) -> dict[str, Any]:
    screen = first_screen(result)
    sections = [
        {"title": each.title, "folded": each.folded, "blocks": list(_blocks(each))}
        for each in sections_of(result)
        if users or not each.names_users
    ]
    return {
        "title": screen.summary.title,
        "result": result,
        "screen": screen,
        "notes": _bookkeeping(result),
        "sections": sections,
        "glossary": Glossary(screen.summary.terms),
        "lookup": pack(result.details, most_bytes=lookup_bytes),
    }


def _bookkeeping(result: Result) -> list[str]:
    return [note for note in result.notes if not is_warning(note)]


def _blocks(section: Section) -> Iterator[tuple[str, Any]]:
    """Yield a section's parts with their kinds. Neighbouring figures come together in a list."""
    for kind, run in groupby(section.parts, key=type):
        if kind is Figure:
            yield "figures", list(run)
        else:
            yield from (("table" if kind is Table else "text", part) for part in run)


@cache
def _templates() -> Environment:
    """Return the templates of the `page` folder. They escape all text that is put into them."""
    environment = Environment(
        loader=PackageLoader("offchart._report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["spec_pieces"] = _spec_pieces
    return environment


def _spec_pieces(text: str) -> list[str]:
    """Split a text where a long name may wrap: before a SPEC's settings, and after "_"."""
    return re.split(r"(?<=[,:])(?=[a-z])|(?<=_)", text)


def _page_script() -> str:
    """Return the page's modules as one, since scripts inside a page cannot import each other."""
    folder = files("offchart._report") / "page"
    joined = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return re.sub(r"^import .*\n|^export ", "", joined, flags=re.MULTILINE)


def _chart_library() -> str:
    """Return Vega and Vega-Lite. Bundling them takes seconds, so the bundle is cached."""
    version = vega_lite_version()
    cached = user_cache_path("offchart") / f"vega-{vl_convert.__version__}-{version}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return cached.read_text(encoding="utf-8")
    bundle: str = vl_convert.javascript_bundle(vl_version=version)  # type: ignore[call-arg]
    with suppress(InputError), atomic(cached) as draft:
        draft.write_text(bundle, encoding="utf-8")
    return bundle

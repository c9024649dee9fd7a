"""Results as one HTML page that needs no network."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from offchart._base.errors import InputError
from offchart._base.files import atomic
from offchart._report.document import Figure, Section, Table
from offchart._report.figures import VEGA_LITE, specification
from offchart._report.kinds import sections_of, summary_of, title_of
from offchart._report.result import Result


def page(results: Sequence[Result], *, users: bool) -> str:
    """Return the report of some results, one chapter each."""
    chapters = [
        {
            "title": title_of(result),
            "result": result,
            "summary": summary_of(result),
            "sections": [
                (each.title, list(_blocks(each)))
                for each in sections_of(result)
                if users or not each.names_users
            ],
        }
        for result in results
    ]
    return _template().render(chapters=chapters, vega=_vega())


def _blocks(section: Section) -> Iterator[str | Table | list[Figure]]:
    """Yield a section's parts, with neighbouring figures together in a list."""
    for are_figures, run in groupby(section.parts, key=lambda part: isinstance(part, Figure)):
        if are_figures:
            yield [part for part in run if isinstance(part, Figure)]
        else:
            yield from (part for part in run if not isinstance(part, Figure))


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("offchart._report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["specification"] = specification
    environment.tests["table"] = lambda part: isinstance(part, Table)
    return environment.get_template("report.html")


def _vega() -> str:
    """Return the chart scripts. Bundling takes seconds, so they are kept where compiled code is."""
    name = f"vega-{version('vl-convert-python')}-{VEGA_LITE}.js"
    kept = Path(__file__).with_name("__pycache__") / name
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    scripts = vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]
    with suppress(InputError), atomic(kept) as draft:
        draft.write_text(scripts, encoding="utf-8")
    return scripts

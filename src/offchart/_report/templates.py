"""The HTML templates. They escape all text that is put into them."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


@cache
def template(name: str) -> Template:
    """Return a template of the `page` folder."""
    environment = Environment(
        loader=PackageLoader("offchart._report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["spec_pieces"] = _spec_pieces
    return environment.get_template(name)


def _spec_pieces(text: str) -> list[str]:
    """Split a text where a long name may wrap: before a SPEC's settings, and after "_"."""
    return re.split(r"(?<=[,:])(?=[a-z])|(?<=_)", text)

"""Pages, and the headers that every response carries.

The style and the script are part of each page and all links are relative, so the service works
under any path of a proxy.
"""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_STYLE, _SCRIPT = (
    files("offchart._study.web").joinpath("templates", name).read_text("utf-8")
    for name in ("study.css", "study.js")
)
_templates = Environment(
    loader=PackageLoader("offchart._study.web"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; "
        "connect-src 'self'; media-src 'self'; img-src 'self' data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def render(name: str, **values: Any) -> str:
    """Fill a template. All values are escaped."""
    template = _templates.get_template(f"{name}.html")
    return template.render(style=Markup(_STYLE), script=Markup(_SCRIPT), **values)

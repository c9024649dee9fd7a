"""The scripts that a page carries: the chart library, and the page's own."""

import re
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files

import vl_convert
from platformdirs import user_cache_path

from offchart._base.errors import InputError
from offchart._base.files import atomic
from offchart._report.figures import VEGA_LITE

# Each comes after those that it imports.
_MODULES = "dom", "tips", "csv", "tables", "charts", "listing", "lookup", "folds"


def page_script() -> str:
    """Return the page's modules as one, since scripts inside a page cannot import each other."""
    folder = files("offchart._report") / "page"
    joined = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _MODULES)
    return re.sub(r"^import .*\n|^export ", "", joined, flags=re.MULTILINE)


def chart_library() -> str:
    """Return Vega and Vega-Lite. Bundling them takes seconds, so the bundle is cached."""
    cached = user_cache_path("offchart") / f"vega-{version('vl-convert-python')}-{VEGA_LITE}.js"
    with suppress(OSError):
        return cached.read_text(encoding="utf-8")
    bundle: str = vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]
    with suppress(InputError), atomic(cached) as draft:
        draft.write_text(bundle, encoding="utf-8")
    return bundle

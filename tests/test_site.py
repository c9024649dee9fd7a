"""The site's settings, tried on a few pages. `make docs` builds the whole manual."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.browsers import chromium
from tests.surface import commands, surface

pytestmark = pytest.mark.slow
DOCS = Path(__file__).parent.parent / "docs"


def build(folder, pages):
    """Build some pages under an index, with the flags of `make docs`."""
    index = "# Start\n\n```{toctree}\n" + "\n".join(pages) + "\n```\n"
    for name, text in (pages | {"index": index}).items():
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
    line = [sys.executable, "-m", "sphinx", "-q", "-W", "-c", DOCS, folder, folder / "site"]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_a_broken_link_anchor_or_picture_fails_the_build(tmp_path):
    page = "# A\n\n[1](absent.md) [2](index.md#nowhere) [3](#lost) ![4](unseen.png)\n"
    built = build(tmp_path, {"a": page})
    assert built.returncode != 0
    assert all(word in built.stderr for word in ("absent", "nowhere", "lost", "unseen"))


def test_the_reference_of_json_has_every_key(tmp_path):
    built = build(tmp_path, {"json-reference": "# Keys\n"})
    assert built.returncode == 0, built.stderr
    page = (tmp_path / "site/json-reference.html").read_text(encoding="utf-8")
    lines = [line for line in surface() if line.startswith("json ")]
    keys = {key for line in lines for key in line.partition(": ")[2].split()}
    assert {key for key in keys if f">{key}<" not in page} <= {
        "schema_version",
        "notes",
        "provenance",
    }


def test_search_finds_a_command_from_disk_with_no_request_to_any_host(tmp_path):
    built = build(tmp_path, {"command-reference": "# Commands\n"})
    assert built.returncode == 0, built.stderr
    addresses = []
    with chromium() as browser:
        page = browser.new_page()
        page.on("request", lambda request: addresses.append(request.url))
        page.goto((tmp_path / "site/index.html").as_uri())
        page.fill(".sidebar-search", "gather")
        page.keyboard.press("Enter")
        page.locator("ul.search a").first.click()
        page.wait_for_url("**/command-reference.html*")
        text = page.text_content("article")
    assert [each for each in addresses if not each.startswith(("file:", "data:"))] == []
    leaves = [(name, each) for name, each in commands() if not hasattr(each, "commands")]
    flags = {flag for _, each in leaves for one in each.params for flag in one.opts if "-" in flag}
    assert [word for word in [*dict(leaves), *flags] if word not in text] == []

"""Take the pictures of the README and the tutorial again: `python -m docs.site.pictures`."""

import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import offchart as oc
from tests.browsers import chromium
from tests.test_manual import examples

DOCS = Path(__file__).parents[1]
REPORTS = {
    "report.png": "report.html",
    "pictures/audit.png": "audit.html",
    "pictures/run.png": "job/report.html",
    "pictures/monitor.png": "monitor.html",
}


def main(folder: Path) -> None:
    """Follow the tutorial, and save the first screen of each report, in few colours."""
    oc.demo(folder)
    for words in examples(DOCS / "index.md"):
        subprocess.run([sys.executable, "-m", *words], cwd=folder, check=True)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 820, "height": 900}, device_scale_factor=1.5)
        for name, report in REPORTS.items():
            page.goto((folder / report).as_uri())
            box = page.locator(".highlights").bounding_box()
            top = {"x": 0, "y": 0, "width": 820, "height": box["y"] + box["height"] + 16}
            picture = Image.open(io.BytesIO(page.screenshot(clip=top, full_page=True)))
            picture.convert("RGB").quantize(128).save(DOCS / name, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))

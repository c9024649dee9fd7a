"""Take the tutorial's pictures again: `python -m docs.site.pictures DIR`.

DIR is the demo's folder, after the tutorial's commands have run in it.
"""

import io
import sys
from pathlib import Path

from PIL import Image

from tests.browsers import chromium

REPORTS = {"audit": "audit.html", "run": "job/report.html", "monitor": "monitor.html"}
PICTURES = Path(__file__).parents[1] / "pictures"


def main(folder: Path) -> None:
    """Save the first screen of each report, in few colours to keep it small."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 820, "height": 900}, device_scale_factor=1.5)
        for name, report in REPORTS.items():
            page.goto((folder / report).resolve().as_uri())
            box = page.locator(".highlights").bounding_box()
            top = {"x": 0, "y": 0, "width": 820, "height": box["y"] + box["height"] + 16}
            picture = Image.open(io.BytesIO(page.screenshot(clip=top, full_page=True)))
            small = picture.convert("RGB").quantize(128)
            small.save(PICTURES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

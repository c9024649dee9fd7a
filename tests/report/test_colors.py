from itertools import combinations

import numpy as np
import pytest

from offchart._report.style import DARK, PART_COLORS, SERIES

# Linear RGB as people with each dichromacy see it: Machado, Oliveira & Fernandes (2009).
VISIONS = {
    "full": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(color, vision):
    rgb = np.array(list(bytes.fromhex(color[1:]))) / 255
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = TO_XYZ @ np.clip(vision @ linear, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("theme", [{}, DARK], ids=["light", "dark"])
def test_the_colours_of_one_chart_differ_for_colour_blind_readers(theme, vision):
    for palette in SERIES, PART_COLORS:
        seen = [cielab(theme.get(color, color), VISIONS[vision]) for color in palette]
        assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 10

"""A table as the product holds it: columns by name, with ids as codes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Coded(NamedTuple):
    """A text column as its distinct labels, and each row's position among them or -1 for none."""

    labels: NDArray[np.object_]
    codes: NDArray[Any]


Columns = dict[str, Coded | NDArray[Any] | list[Any]]

"""A table in memory, as named columns."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa


class Coded(NamedTuple):
    """A text column as its distinct labels, and each row's position among them or -1 for none.

    Attributes:
        original_type: For ids, the Arrow type that they had before they became text.
    """

    labels: NDArray[np.object_]
    codes: NDArray[Any]
    original_type: "pa.DataType | None" = None


Columns = dict[str, Coded | NDArray[Any] | list[Any]]

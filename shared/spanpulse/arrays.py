"""Names for the array types in signatures. Time runs along the first axis, and NaN means missing."""

import sys

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Texts = NDArray[np.object_]


def is_frame(data: object) -> bool:
    """Whether this is a DataFrame or a Series, without loading pandas to find out."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)

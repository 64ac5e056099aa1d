"""Names for the arrays that stages hand to each other."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]  # uint8, height × width × BGR
Grey = NDArray[Any]  # uint8, height × width
Points = NDArray[Any]  # float32, count × (x, y), with pixel centres at whole numbers
Vector = NDArray[Any]  # float32, unit length

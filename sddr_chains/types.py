"""Type aliases shared across the package."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Columns = Mapping[str, Array]
"""Equally long arrays by parameter name."""

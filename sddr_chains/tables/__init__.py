"""Many runs at once, and the table that comes of them."""

from .grid import table
from .layout import Row
from .results import Table

__all__ = ["Row", "Table", "table"]

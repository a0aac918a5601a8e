"""The status of a result, which says how far its values are established."""

from typing import Literal

type Status = Literal["exact", "approximate", "proved", "lower bound proved", "extrapolated", "inconclusive"]

"""The report of one problem's moments over the orthogonal group."""

from dataclasses import dataclass
from typing import ClassVar, override

from reptheory.reports.ensemble_fields import ORTHOGONAL_GRADIENT_NOTE
from reptheory.reports.moments_report import QUANTITY_LABELS, ROW_LABELS, MomentsReport


@dataclass(frozen=True, repr=False)
class OrthogonalReport(MomentsReport):
    """The report for O(m). Eq. (3)-(5) and their components belong to U(m), so it does not mention them."""

    row_labels: ClassVar[dict[str, str]] = {
        name: QUANTITY_LABELS.get(name, label) for name, label in ROW_LABELS.items()
    }

    @override
    def data(self) -> dict[str, object]:
        """Return the problem, its moments, and the convention of the gradient variance."""
        return self._serialise_moments() | {"gradient_note": ORTHOGONAL_GRADIENT_NOTE}

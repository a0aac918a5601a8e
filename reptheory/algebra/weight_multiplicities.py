"""The weights of an irreducible component under the diagonal unitaries (phase shifters), and their multiplicities."""

from reptheory.errors import validate_size
from reptheory.limits import MAX_WEIGHT_ENTRIES
from reptheory.model.sector import Occupations
from reptheory.model.statistics import Statistics
from reptheory.parsing.component_input import validate_fermionic_component
from reptheory.parsing.input_types import SizeLike
from reptheory.parsing.size_input import parse_sector
from reptheory.representations.unitary_irreps import Bipartition, compute_weight_multiplicities


def weight_multiplicities(
    k: SizeLike, *, modes: SizeLike, statistics: str | Statistics | None = None
) -> dict[Occupations, int]:
    """Return the dimension of each weight space of the irreducible component k.

    The operator |s><t| has the weight s - t. L preserves weights and maps W_k onto W_(k-1), so the
    multiplicities in its kernel are those in W_k minus those in W_(k-1). `Irrep` gives those of any irrep.

    Parameters
    ----------
    k : int
        The component index, 0 or more.
    modes : int
        The number of modes m.
    statistics : {"boson", "fermion"}, optional
        The exchange statistics of the particles. The default is bosons.

    Returns
    -------
    dict
        The multiplicity of each weight, in descending lexicographic order from the highest weight.

    Examples
    --------
    >>> weight_multiplicities(1, modes=2)
    {(1, -1): 1, (0, 0): 1, (-1, 1): 1}
    """
    sector = parse_sector(modes=modes, photons=k, statistics=statistics)
    validate_fermionic_component(sector.photons, sector.statistics, modes=sector.modes)
    size = sector.dimension**2 * sector.modes
    validate_size(size, MAX_WEIGHT_ENTRIES, "The number of modes times the dimension of W_k", "Use a smaller k or m.")
    rows = sector.dual_pair.get_sector_partition(sector.photons)
    label = Bipartition(rows, rows)
    return compute_weight_multiplicities(label.to_weight(sector.modes)) if label.row_count <= sector.modes else {}

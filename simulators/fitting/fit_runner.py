"""The `fit` function, which tests the decay law of every series in its sources."""

from reptheory.parsing.exact_numbers import parse_integer
from simulators.fitting.decay_tests import fit_series
from simulators.fitting.fit_report import Fits
from simulators.fitting.variance_series import load_series


def fit(source: object, *more: object, column: str = "variance", seed: object = 0) -> Fits:
    """Test the decay of each series in CSV files, scans, exact tables, pandas frames, or lists of dicts.

    Points with the same labels form one series, whichever source has them. A series gets V = C N^-c or
    V = C exp(-aN) as its verdict, for its range of sizes, if the paper's four tests agree and its last points
    do not deviate from that law.

    Parameters
    ----------
    source, *more : path, result, pandas.DataFrame or list of dict
        Tables with a size column (photons, N or qubits) and the column to fit.
    column : str
        The name of the column to fit.
    seed : int
        The seed of the bootstrap.

    Returns
    -------
    Fits
        One `Fit` per series.

    Raises
    ------
    InputError
        If a source has no data rows, a cell is invalid or ambiguous, or a series repeats a size.

    Examples
    --------
    >>> fit([{"N": n, "variance": 3 / n**2} for n in range(2, 12)])[0].verdict
    'polynomial'
    """
    seed = parse_integer(seed, "The seed")
    return Fits([fit_series(series, seed) for series in load_series([source, *more], column)])

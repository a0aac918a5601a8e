"""Random analytic statements, true or slightly wrong, each with its truth value from mpmath or from a textbook."""

import re
from fractions import Fraction
from itertools import product

import mpmath
import sympy

_TOLERANCE = mpmath.mpf(10) ** -25
_BOUNDS = [  # smaller side, larger side, assumptions
    ("1 + {1}*n*x", "({1} + x)^(n + {0})", "x >= -1 + {0}"),
    ("({1} - x)^(n + {0})", "exp(-{1}*n*x)", "0 <= x <= 1"),
    ("{1} + x", "exp({1}*x + {0})", "x >= -3"),
    ("ln({1} + x)", "x - {0}*x^2", "x > 0"),
    ("x/({1} + x)", "ln(1 + {1}*x)", "x >= 0"),
    ("(1 + {1}/n)^(n + {0})", "exp({1})", "n >= 1"),
    ("exp(1)", "(1 + 1/(n + {0}))^(n + {1})", "n >= 1"),
    ("(m + {0})^n/factorial(n)", "binomial(m + n - {1}, n)", "m >= 2"),
    ("binomial(n + {0}, k)", "{1}*n^k/factorial(k)", "0 <= k <= n"),
    ("binomial(n + {0}, k)", "2^(n + {0})*{1}", "0 <= k <= n"),
    ("binomial(2*n, n)", "4^n/sqrt(pi*{1}*(n + {0}))", "n >= 1"),
    ("4^n/sqrt(4*n + {0})", "{1}*binomial(2*n, n)", "n >= 1"),
    ("sqrt(2*pi*(n + {0}))*(n/exp(1))^n", "{1}*factorial(n)", "n >= 1"),
    ("factorial(n)", "(n + {0})^(n + {0})*{1}", "n >= 0"),
    ("binomial(n, k)/binomial(n + k - {1}, k)", "exp(-k*(k - {1})/(n + k))", "1 <= k <= n"),
]
_IDENTITIES = [  # left side, right side, assumptions
    ("Integral(t^(n + {0})*(1 - t)^(m - {1}), (t, 0, 1))", "factorial(n)*factorial(m - 1)/factorial(m + n + {0})", ""),
    ("Integral((t + {0})*t^n*exp(-{1}*x*t), (t, 0, oo))", "factorial(n + 1)/x^(n + 1 + {1})", "x > 0"),
    ("Integral(t^(2*n)*exp(-{1}*t^2), (t, -oo, oo))", "gamma(n + {1}/2)", ""),
    ("Integral((1 - t^2)^(n + {0}), (t, -1, {1}))", "2*4^n*factorial(n)^2/factorial(2*n + {1})", ""),
    ("Integral(t^n/(1 + t)^(n + m + {0}), (t, 0, oo))", "1/((m - {1})*binomial(m + n - 1, n))", ""),
    ("Integral((t + {0})*exp(x*t), (t, {0}, 1))", "(exp(x)*(x - {1}) + 1)/x^2", "x > 0"),
    ("Sum(binomial(m + j - {1}, j)*x^j, (j, {0}, oo))", "1/({1} - x)^m", "-1/2 <= x <= 1/2"),
    ("Sum(j*(j + {0})*x^j, (j, {1}, oo))", "x*({1} + x)/(1 - x)^3", "-1/2 <= x <= 1/2"),
    ("Sum(j^2*x^j/factorial(j + {0}), (j, 0, oo))", "x*(x + {1})*exp(x)", "x >= -3"),
    ("Sum(x^j/factorial(j + 1), (j, {1}, oo))", "(exp(x) - {1})/x - 1", "x > 0"),
    ("Sum(binomial(n, j)*x^j*j, (j, {0}, oo))", "n*x*(1 + x)^(n - {1})", "x > 0"),
]
_EXPANSIONS = [  # a formula, and its textbook expansion with the relative error O(1/n^2)
    ("binomial(2*n + 2*{0}, n)", "4^n/sqrt(pi*n)*({1} - {1}/(8*n) + O(1/n^2))"),
    ("factorial(n)", "sqrt(2*pi*(n + {0}))*(n/exp(1))^n*(1 + {1}/(12*n) + O(1/n^2))"),
    ("(1 + {1}/n)^(n + {0})", "exp(1)*(1 - 1/(2*n) + O(1/n^2))"),
    ("gamma(n + 1/2)/gamma(n + {0})", "sqrt(n)*(1 - {1}/(8*n) + O(1/n^2))"),
    ("n*(sqrt(n + {1}) - sqrt(n))/sqrt(n)", "{1}/2 - 1/(8*n) + O(1/n^2)"),
    ("(sqrt(n) + {1})^(-2)", "{1}/n - 2/(n + {0})^(3/2) + O(1/n^2)"),
    ("ln(2^n + {1}*n)/n", "ln(2 + {0}) + O(1/n^2)"),
    ("n*ln(1 + {1}/n)", "1 - 1/(2*(n + {0})) + O(1/n^2)"),
]
_SAMPLE_VALUES = {
    "n": (0, 1, 2, 3, 7, 40, 300),
    "k": (0, 1, 2, 3, 7, 40),
    "m": (2, 3, 5, 30),
    "x": tuple(map(Fraction, ("-2", "-1", "-1/100", "0", "1/1000", "1/10", "1/2", "1", "50"))),
}


def _perturb(rng, *templates):
    """Fill each {0} with 0 and each {1} with 1, except that one of them, or none, is changed a little."""
    parts = "\0".join(templates).replace("{0}", "\1" + "0\1").replace("{1}", "\1" + "1\1").split("\1")
    if rng.random() < 0.8:
        index = rng.randrange(1, len(parts), 2)
        parts[index] = f"({parts[index]} + {rng.choice(['1', '-1', '1', '-1', '1/2', '1/10', '-1/10'])})"
    return "".join(parts).split("\0")


def _compute_binomial(upper, lower):
    return mpmath.ff(upper, lower) / mpmath.factorial(lower) if lower >= 0 else 0


def _compile(text, names):
    expression = sympy.sympify(text, {"binomial": sympy.Function("binomial")})
    return sympy.lambdify(sympy.symbols(names), expression, [{"binomial": _compute_binomial}, "mpmath"])


def _iter_points(texts, assumptions, sample_values=_SAMPLE_VALUES):
    names = [name for name in sample_values if re.search(rf"\b{name}\b", " ".join([*texts, assumptions]))]
    for values in product(*(sample_values[name] for name in names)):
        point = dict(zip(names, values, strict=True))
        if eval(assumptions or "True", {}, point):  # the text is one of the templates above
            yield {name: mpmath.mpf(x.numerator) / x.denominator for name, x in point.items()}


def _find_violation(left, right, assumptions, is_violated, sample_values=_SAMPLE_VALUES):
    """Return a sample point at which mpmath finds the sides undefined or `is_violated`, or None."""
    functions = None
    for point in _iter_points((left, right), assumptions, sample_values):
        functions = functions or [_compile(side, list(point)) for side in (left, right)]
        try:
            values = [mpmath.mpmathify(function(*point.values())) for function in functions]
        except ZeroDivisionError, ValueError:
            return point
        if any(x.imag for x in values) or is_violated(*values):
            return point
    return None


def make_bound(rng):
    """Return an inequality, its assumptions, and a function that searches for a point where it fails."""
    left, right, assumptions = _perturb(rng, *rng.choice(_BOUNDS))

    def find_violation():
        with mpmath.workdps(50):
            return _find_violation(left, right, assumptions, lambda x, y: x - y > _TOLERANCE * (1 + abs(y)))

    return f"{left} <= {right}", assumptions, find_violation


def make_identity(rng):
    """Return an identity with an integral or a series, its assumptions, and a search for a point where it fails."""
    left, right, assumptions = _perturb(rng, *rng.choice(_IDENTITIES))
    sample_values = {"n": (2,), "m": (4,), "x": (Fraction(1, 4),)}
    truncated = re.sub(r"\(j, (.*), oo\)", r"(j, ceiling(\1), 60)", left)

    def find_violation():
        return _find_violation(truncated, right, assumptions, lambda x, y: abs(x - y) > 1e-6 * abs(y), sample_values)

    return f"{left} == {right}", assumptions, find_violation


def make_expansion(rng):
    """Return an expansion with O(1/n^2), its assumptions, and a test of whether its scaled error grows with n."""
    left, right = _perturb(rng, *rng.choice(_EXPANSIONS))

    def find_violation():
        with mpmath.workdps(90):
            exact, main, shifted = (
                _compile(x, ["n"]) for x in (left, *(right.replace("O(", f"{c}*(") for c in (0, 1)))
            )
            n = mpmath.mpf(10) ** 12
            return {"n": n} if abs((exact(n) - main(n)) / (shifted(n) - main(n))) > 1000 else None

    return f"{left} == {right}", "n >= 2", find_violation

"""Classical identities and inequalities as text, and random mutants of them."""

import re

REAL_SYMBOLS = set("xyzw")
NONNEGATIVE_N = "n >= 0"
NONNEGATIVE_ABC = "a >= 0, b >= 0, c >= 0"


def format_apery_sum(n):
    return f"Sum(binomial({n}, k)**2*binomial({n} + k, k)**2, (k, 0, {n}))"


def format_franel_sum(n):
    return f"Sum(binomial({n}, k)**3, (k, 0, {n}))"


def format_fibonacci_sum(n):
    return f"Sum(binomial({n} - k, k), (k, 0, {n}))"


# A name, the statement and its assumptions. The symbols x, y, z and w are real, and the others integers.
IDENTITIES = [
    ("Pascal", "binomial(n + 1, k + 1) == binomial(n, k) + binomial(n, k + 1)", ""),
    ("symmetry", "binomial(n, k) == binomial(n, n - k)", NONNEGATIVE_N),
    ("upper negation", "binomial(-x, k) == (-1)**k*binomial(x + k - 1, k)", ""),
    ("trinomial revision", "binomial(x, n)*binomial(n, k) == binomial(x, k)*binomial(x - k, n - k)", NONNEGATIVE_N),
    ("duplication", "gamma(n + 1/2)*4**n*factorial(n) == gamma(1/2)*factorial(2*n)", NONNEGATIVE_N),
    ("triplication", "27**n*rf(1/3, n)*rf(2/3, n)*factorial(n) == factorial(3*n)", NONNEGATIVE_N),
    ("Pochhammer duplication", "rf(2*x, 2*n) == 4**n*rf(x, n)*rf(x + 1/2, n)", NONNEGATIVE_N),
    ("central binomial", "binomial(-1/2, n)*(-4)**n == binomial(2*n, n)", NONNEGATIVE_N),
    ("Nicomachus", "Sum(k**3, (k, 1, n)) == Sum(k, (k, 1, n))**2", NONNEGATIVE_N),
    ("geometric", "(1 - x)*Sum(x**k, (k, 0, n)) == 1 - x**(n + 1)", NONNEGATIVE_N),
    ("factorials", "Sum(k*factorial(k), (k, 0, n)) == factorial(n + 1) - 1", NONNEGATIVE_N),
    ("Mengoli", "Sum(1/(k*(k + 1)), (k, 1, n)) == n/(n + 1)", NONNEGATIVE_N),
    ("binomial theorem", "Sum(binomial(n, k)*x**k*y**(n - k), (k, 0, n)) == (x + y)**n", NONNEGATIVE_N),
    ("alternating row", "Sum((-1)**k*binomial(n, k), (k, 0, n)) == 0**n", NONNEGATIVE_N),
    ("mean", "Sum(k*binomial(n, k), (k, 0, n)) == n*2**(n - 1)", NONNEGATIVE_N),
    ("second moment", "Sum(k**2*binomial(n, k), (k, 0, n)) == n*(n + 1)*2**(n - 2)", NONNEGATIVE_N),
    ("integrated row", "Sum(binomial(n, k)/(k + 1), (k, 0, n)) == (2**(n + 1) - 1)/(n + 1)", NONNEGATIVE_N),
    ("even entries", "Sum(binomial(n, 2*k), (k, 0, n/2)) == 2**(n - 1)", "n >= 1"),
    ("half row", "Sum(binomial(2*n + 1, k), (k, 0, n)) == 4**n", NONNEGATIVE_N),
    ("hockey stick", "Sum(binomial(j, k), (j, k, n)) == binomial(n + 1, k + 1)", "k >= 0, k <= n"),
    ("parallel summation", "Sum(binomial(x + k, k), (k, 0, n)) == binomial(x + n + 1, n)", NONNEGATIVE_N),
    ("partial alternating", "Sum((-1)**k*binomial(x, k), (k, 0, n)) == (-1)**n*binomial(x - 1, n)", NONNEGATIVE_N),
    ("Vandermonde", "Sum(binomial(x, k)*binomial(y, n - k), (k, 0, n)) == binomial(x + y, n)", NONNEGATIVE_N),
    ("integer Vandermonde", "Sum(binomial(a, k)*binomial(b, c - k), (k, 0, a)) == binomial(a + b, c)", NONNEGATIVE_ABC),
    ("Chu", "Sum(binomial(n, k)*rf(x, k)*rf(y, n - k), (k, 0, n)) == rf(x + y, n)", NONNEGATIVE_N),
    (
        "upper Vandermonde",
        "Sum(binomial(k, a)*binomial(c - k, b), (k, 0, c)) == binomial(c + 1, a + b + 1)",
        NONNEGATIVE_ABC,
    ),
    ("squares", "Sum(binomial(n, k)**2, (k, 0, n)) == binomial(2*n, n)", NONNEGATIVE_N),
    ("central convolution", "Sum(binomial(2*k, k)*binomial(2*n - 2*k, n - k), (k, 0, n)) == 4**n", NONNEGATIVE_N),
    (
        "Segner",
        "Sum(binomial(2*k, k)*binomial(2*n - 2*k, n - k)/((k + 1)*(n - k + 1)), (k, 0, n))"
        " == binomial(2*n + 2, n + 1)/(n + 2)",
        NONNEGATIVE_N,
    ),
    ("Narayana", "Sum(binomial(n, k)*binomial(n, k - 1)/n, (k, 1, n)) == binomial(2*n, n)/(n + 1)", "n >= 1"),
    (
        "Touchard",
        "Sum(binomial(n, 2*k)*2**(n - 2*k)*binomial(2*k, k)/(k + 1), (k, 0, n/2)) == binomial(2*n + 2, n + 1)/(n + 2)",
        NONNEGATIVE_N,
    ),
    ("Banach", "Sum(binomial(n + k, k)/2**k, (k, 0, n)) == 2**n", NONNEGATIVE_N),
    ("Chebyshev", "Sum((-1)**k*binomial(n - k, k)*2**(n - 2*k), (k, 0, n/2)) == n + 1", NONNEGATIVE_N),
    (
        "partial fractions",
        "Sum((-1)**k*binomial(n, k)/(x + k), (k, 0, n)) == 1/(x*binomial(x + n, n))",
        "n >= 0, x > 0",
    ),
    ("harmonic", "Sum((-1)**(k + 1)*binomial(n, k)/k, (k, 1, n)) == Sum(1/k, (k, 1, n))", NONNEGATIVE_N),
    ("Kummer", "Sum((-1)**k*binomial(2*n, k)**2, (k, 0, 2*n)) == (-1)**n*binomial(2*n, n)", NONNEGATIVE_N),
    (
        "Reed Dawson",
        "Sum(binomial(2*n, k)*binomial(2*k, k)*(-1/2)**k, (k, 0, 2*n)) == binomial(2*n, n)/4**n",
        NONNEGATIVE_N,
    ),
    (
        "Dixon's cubes",
        "Sum((-1)**k*binomial(2*n, k)**3, (k, 0, 2*n)) == (-1)**n*factorial(3*n)/factorial(n)**3",
        NONNEGATIVE_N,
    ),
    (
        "Dixon",
        "Sum((-1)**k*binomial(a + b, a + k)*binomial(b + c, b + k)*binomial(c + a, c + k), (k, -a, a))"
        " == factorial(a + b + c)/(factorial(a)*factorial(b)*factorial(c))",
        NONNEGATIVE_ABC,
    ),
    (
        "Saalschutz",
        "Sum(binomial(n, k)*rf(x, k)*rf(y, k)*rf(z + k, n - k)*rf(z - x - y, n - k), (k, 0, n))"
        " == rf(z - x, n)*rf(z - y, n)",
        NONNEGATIVE_N,
    ),
    (
        "Li Shanlan",
        "Sum(binomial(k, j)**2*binomial(n + 2*k - j, 2*k), (j, 0, k)) == binomial(n + k, k)**2",
        "n >= 0, k >= 0",
    ),
    (
        "Stanley",
        "Sum(binomial(x + y + k, k)*binomial(y, a - k)*binomial(x, b - k), (k, 0, a))"
        " == binomial(x + a, b)*binomial(y + b, a)",
        "a >= 0, b >= 0",
    ),
    ("Strehl", f"{format_franel_sum('n')} == Sum(binomial(n, k)**2*binomial(2*k, n), (k, 0, n))", NONNEGATIVE_N),
    (
        "Delannoy",
        "Sum(binomial(n, k)*binomial(n + k, k), (k, 0, n)) == Sum(binomial(n, k)**2*2**k, (k, 0, n))",
        NONNEGATIVE_N,
    ),
    (
        "Ljunggren",
        "Sum(binomial(n, k)*binomial(z + k, k)*(x - y)**(n - k)*y**k, (k, 0, n))"
        " == Sum(binomial(n, k)*binomial(z, k)*x**(n - k)*y**k, (k, 0, n))",
        NONNEGATIVE_N,
    ),
    ("Staver", "Sum(1/binomial(n, k), (k, 0, n)) == (n + 1)/2**(n + 1)*Sum(2**k/k, (k, 1, n + 1))", NONNEGATIVE_N),
    (
        "Fibonacci",
        f"{format_fibonacci_sum('n + 2')} == {format_fibonacci_sum('n + 1')} + {format_fibonacci_sum('n')}",
        NONNEGATIVE_N,
    ),
    (
        "Franel",
        f"(n + 1)**2*{format_franel_sum('n + 1')}"
        f" == (7*n**2 + 7*n + 2)*{format_franel_sum('n')} + 8*n**2*{format_franel_sum('n - 1')}",
        NONNEGATIVE_N,
    ),
    (
        "Apery",
        f"(n + 1)**3*{format_apery_sum('n + 1')} + n**3*{format_apery_sum('n - 1')}"
        f" == (34*n**3 + 51*n**2 + 27*n + 5)*{format_apery_sum('n')}",
        "n >= 1",
    ),
    ("trinomial", "Sum(binomial(n, k)*Sum(binomial(k, j), (j, 0, k)), (k, 0, n)) == 3**n", NONNEGATIVE_N),
    (
        "dimensions",
        "Sum(binomial(m + k - 1, k)**2 - binomial(m + k - 2, k - 1)**2, (k, 0, n)) == binomial(m + n - 1, n)**2",
        "m >= 1, n >= 0",
    ),
    (
        "an upper index that changes sign",
        "Sum(binomial(k - n, 2*n - k), (k, 0, 2*n)) == Sum(binomial(n - k, k), (k, 0, 2*n))",
        NONNEGATIVE_N,
    ),
]
INEQUALITIES = [
    ("rational", "n*(m - n)/(m**2*(m + 1)) <= 1/(4*(m + 1))", "m >= 2, n >= 0"),
    ("mixed coefficients", "n**2 + 26 > 10*n", NONNEGATIVE_N),
    ("integers only", "(2*n - 7)**2 >= 1", NONNEGATIVE_N),
    ("a parameter", "x*(1 - x) <= 1/4", ""),
    ("squares and powers", "2**n >= n**2", "n >= 4"),
    ("initially non-monotonic", "2**n + 1 >= n**2", NONNEGATIVE_N),
    ("factorials and powers", "factorial(n) > 3**n", "n >= 7"),
    ("central from above", "binomial(2*n, n)**2*(3*n + 1) <= 16**n", NONNEGATIVE_N),
    ("central from below", "4*n*binomial(2*n, n)**2 >= 16**n", "n >= 1"),
    ("the largest of a row", "binomial(2*n, k) <= binomial(2*n, n)", "k >= 0, k <= n"),
    ("log-concavity", "binomial(n, k)**2 >= binomial(n, k - 1)*binomial(n, k + 1)", "k >= 0, k <= n"),
    ("three terms", "4**n >= 3**n + 2**n", "n >= 2"),
    ("a positive sum", f"{format_apery_sum('n')} > 0", NONNEGATIVE_N),
    ("a telescoping sum", "Sum(1/(k*(k + 1)), (k, 1, n)) < 1", NONNEGATIVE_N),
]


def mutate_statement(statement, assumptions, rng):
    """Change a number, a sign or a symbol, or widen the region, so that some results are false only on a boundary."""
    if assumptions and rng.random() < 0.25:
        return statement, re.sub(r">= (\d+)", lambda match: f">= {int(match[1]) - rng.randint(0, 2)}", assumptions)
    match = rng.choice(list(re.finditer(r"\b\d+\b| [-+] |(?<!, \()\b[a-z]\b", statement)))
    old = match[0]
    new = {" + ": " - ", " - ": " + "}.get(old) or f"({old} {rng.choice('+-')} 1)"
    return statement[: match.start()] + new + statement[match.end() :], assumptions

"""Random statements about quotients, products and nested sums, in a syntax that Python's parser also reads.

Each generator takes a `random.Random` and returns (left, relation, right) in the integer n >= 0.
"""

from fractions import Fraction

from tests.helpers.statement_evaluation import COMPARISONS, FractionArithmetic, parse_sides


def format_harmonic(limit, order=1):
    return f"Sum(1/l**{order}, (l, 1, {limit}))"


def generate_power_polynomial(rng):
    base, other = rng.choice([2, 3, 4, -2, -1, "1/2"]), rng.choice([1, 2, 3])
    return f"(({base})**(n + {rng.randint(0, 1)}) + ({rng.choice([-9, -5, -3, -1, 1, 2, 7])})*{other}**n)"


def generate_quotient_identity(rng):
    a, b = generate_power_polynomial(rng), generate_power_polynomial(rng)
    return rng.choice([(f"1/{a} - 1/{b}", "==", f"({b} - {a})/({a}*{b})"), (f"1/(1 + 1/{a})", "==", f"{a}/({a} + 1)")])


def generate_quotient_inequality(rng):
    a, b, c = (generate_power_polynomial(rng) for _ in range(3))
    return f"{a}/{b}", rng.choice(["<=", "<", ">=", ">"]), rng.choice([f"1/{c}", str(rng.randint(-2, 9)), "n - 3"])


def generate_linear_product(rng):
    slope, start, first = rng.choice([-2, -1, 1, 2, 3]), rng.randint(-7, 7), rng.randint(-1, 2)
    factor = f"({slope}*j + {start} + {rng.randint(-1, 1)}*n)"
    factor = rng.choice([factor, f"1/{factor}", f"{factor}/(2*j + 5)", f"3*{factor}**2"])
    product = f"Product({factor}, (j, {first}, n + {first}))"
    split_product = f"Product({factor}, (j, {first + 1}, n + {first}))*{factor.replace('j', f'({first})')}"
    return (
        product,
        "==",
        rng.choice([split_product, f"Product({factor.replace('j', '(n - j)')}, (j, {-first}, n - {first}))"]),
    )


def generate_telescoping_product(rng):
    term = rng.choice([f"(j**2 + {rng.randint(-40, 5)})", generate_power_polynomial(rng).replace("n", "j")])
    left = f"Product({term.replace('j', '(j + 1)')}/{term}, (j, 0, n - 1))"
    return left, "==", f"{term.replace('j', 'n')}/{term.replace('j', '0')}"


def generate_factorial_product(rng):
    shift = rng.randint(0, 2)
    left = f"Product(factorial(j + {shift}), (j, 1, n))"
    return rng.choice(
        [
            (left, "==", f"Product(factorial(j), (j, {shift + 1}, n + {shift}))"),
            (
                f"{left}*Product(binomial(n + {shift}, j + {shift}), (j, 1, n))*Product(factorial(j), (j, 0, n - 1))",
                "==",
                f"factorial(n + {shift})**n",
            ),
        ]
    )


def generate_exchanged_sum(rng):
    term = rng.choice(["1/(j + k + 3)", "binomial(n, j)/(k + 2)", "2**j/((j + 2)*(k + 3))"])
    slope, gap = rng.choice([1, 1, 2]), rng.randint(0, 1)
    left = f"Sum(Sum({term}, (j, 0, {slope}*k - {gap})), (k, 0, n))"
    return left, "==", f"Sum(Sum({term}, (k, (j + {gap})/{slope}, n)), (j, 0, {slope}*n - {gap}))"


def generate_summation_by_parts(rng):
    antidifference = rng.choice(["k**2", "2**k", "binomial(k, 3)", "(-1)**k*k", "binomial(n, k)", format_harmonic("k")])
    order, offset = rng.randint(1, 2), rng.randint(0, 1)
    current, following = antidifference, antidifference.replace("k", "(k + 1)")
    left = f"Sum(({following} - {current})*{format_harmonic(f'k + {offset}', order)}, (k, 0, n))"
    end = f"{antidifference.replace('k', '(n + 1)')}*{format_harmonic(f'n + {offset + 1}', order)}"
    start = f"{antidifference.replace('k', '(0)')}*{offset}"
    return left, "==", f"{end} - {start} - Sum({following}/(k + {offset + 1})**{order}, (k, 0, n))"


def generate_delta_sum(rng):
    term, shift = rng.choice(["1/(2**j + 1)", format_harmonic("j"), "j**2"]), rng.randint(0, 1)
    return (
        f"Sum(KroneckerDelta(j, n + {shift})*{term}, (j, 0, 2*n + {rng.randint(0, 1)}))",
        "==",
        term.replace("j", f"(n + {shift})"),
    )


def generate_double_factorial_identity(rng):
    argument = f"{rng.randint(1, 3)}*n + {rng.randint(0, 2)}"
    return f"factorial2({argument})*factorial2({argument} - 1)", "==", f"factorial({argument})"


GENERATORS = [
    value for name, value in list(globals().items()) if name.startswith("generate_") and "polynomial" not in name
]


def perturb_statement(rng, left, relation, right):
    """Return the statement with an error that only values of n above 4 show, so that the first test points pass."""
    size = rng.randint(5, 9)
    error = rng.choice([f"binomial(n, {size})", f"KroneckerDelta(n, {size})", f"binomial(n, {size})*(-1)**n"])
    return left, relation, rng.choice([f"({right})*(1 + {error})", f"{right} - {error}"])


def evaluate_statement(text, n):
    """Return whether the statement `text` is true at `n`, or None if it has no value there."""
    try:
        left, relation, right = parse_sides(text, {"n": Fraction(n)}, FractionArithmetic)
    except ZeroDivisionError:
        return None
    return COMPARISONS[relation](left, right)

"""Random formulas, written in LaTeX in many styles, are read with their known value or rejected.

The generator computes each value with `fractions` and `math` while it writes the text. It leaves out brackets and
braces only where a mathematician would still read the intended value.
"""

import math
import random
import re
from fractions import Fraction
from typing import NamedTuple

import pytest

import reptheory as rt
from reptheory.errors import InputError

SUM, PRODUCT, POWER, ATOM = range(4)
VARIABLES = {"n": 3, "m": 4, "x": 2, r"\mu": 5, r"\epsilon": 2, r"\varepsilon": 3}
DECORATED_VARIABLES = {
    r"\tilde{x}": 3, r"\bar n": 2, "x'": 4, r"\mathcal{N}": 5, r"N_{\mathrm{eff}}": 3, r"\mu_\text{s}": 2, "d": 5,
    "c": 4, "H": 2, "D": 3, "y_q": 2,
}  # fmt: skip
BRACKETS = [("(", ")"), (r"\left(", r"\right)"), (r"\bigl(", r"\bigr)"), (r"\left[", r"\right]")]
WRAPPERS = ["%s", "$%s$", r"\[ %s \]", r"\begin{align*} %s \label{eq:a} \end{align*}", r"\displaystyle %s ."]
CONDITION_SEPARATORS = [r", \quad ", r" \qquad ", r" \quad\text{for } ", " && ", r",\ "]


class Formula(NamedTuple):
    text: str
    precedence: int
    evaluate: object
    is_open: bool = False
    """Whether the text ends in an unbracketed sum or product, which would absorb a further factor."""


def concatenate(*parts):
    """Join LaTeX fragments, with a space only where a command name would absorb a letter."""
    text = ""
    for part in parts:
        text += " " * bool(re.search(r"\\[A-Za-z]+$", text) and part[:1].isalpha()) + part
    return text


class FormulaGenerator:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def format_argument(self, formula):
        is_one_token = re.fullmatch(r"\w|\\[a-z]+", formula.text)
        return formula.text if is_one_token and self.rng.random() < 0.6 else f"{{{formula.text}}}"

    def format_operand(self, formula, precedence, *, is_last=False):
        if formula.precedence >= precedence and (is_last or not formula.is_open):
            return formula.text
        opening, closing = self.rng.choice(BRACKETS)
        return opening + formula.text + closing

    def generate_integer(self, names):
        if self.rng.random() < 0.4:
            value = self.rng.randint(2, 4)
            return Formula(str(value), ATOM, lambda _: value)
        name = self.rng.choice(names)
        if self.rng.random() < 0.25:
            return Formula(f"{name}+1", SUM, lambda values: values[name] + 1)
        return Formula(name, ATOM, lambda values: values[name])

    def generate_formula(self, names, depth):
        if not depth:
            return self.generate_integer(names)
        generators = [self.generate_sum, self.generate_product, self.generate_product, self.generate_quotient]
        generators += [self.generate_power, self.generate_call, self.generate_range]
        return self.rng.choice(generators)(names, depth - 1)

    def generate_sum(self, names, depth):
        left, right = (self.generate_formula(names, depth) for _ in range(2))
        sign = self.rng.choice([1, -1])
        operator = self.rng.choice(["%s", " %s ", r" \\ &\quad %s "]) % ("+" if sign > 0 else "-")
        text = left.text + operator + self.format_operand(right, PRODUCT, is_last=True)
        return Formula(text, SUM, lambda values: left.evaluate(values) + sign * right.evaluate(values))

    def generate_product(self, names, depth):
        left, right = (self.generate_formula(names, depth) for _ in range(2))
        first, second = self.format_operand(left, PRODUCT), self.format_operand(right, PRODUCT, is_last=True)
        operators = [r"\cdot", r" \times "]
        if not (first[-1].isdigit() and second[0].isdigit()):
            operators += ["", "", " ", r"\,", r"\;"]
        text = concatenate(first, self.rng.choice(operators), second)
        return Formula(text, PRODUCT, lambda values: left.evaluate(values) * right.evaluate(values), right.is_open)

    def generate_quotient(self, names, depth):
        numerator, denominator = self.generate_formula(names, depth), self.generate_integer(names)
        command = self.rng.choice([r"\frac", r"\dfrac", r"\tfrac"])
        text = self.rng.choice(
            [concatenate(command, self.format_argument(numerator), self.format_argument(denominator))] * 3
            + [rf"{{{numerator.text} \over {denominator.text}}}"]
            + [f"({self.format_operand(numerator, PRODUCT)}/{self.format_operand(denominator, ATOM)})"]
        )
        return Formula(text, POWER, lambda values: Fraction(numerator.evaluate(values), denominator.evaluate(values)))

    def generate_power(self, names, depth):
        base, exponent = self.generate_formula(names, depth), self.generate_integer(names)
        text = f"{self.format_operand(base, ATOM)}^{self.format_argument(exponent)}"
        return Formula(text, POWER, lambda values: base.evaluate(values) ** exponent.evaluate(values))

    def generate_call(self, names, _depth):
        first, second = self.generate_integer(names), self.generate_integer(names)
        argument = self.format_argument(first)
        text, function = self.rng.choice(
            [
                (concatenate(r"\binom", argument, self.format_argument(second)), math.comb),
                (rf"{{{first.text} \choose {second.text}}}", math.comb),
                (f"{self.format_operand(first, ATOM)}!", lambda a, _: math.factorial(a)),
                (rf"\Gamma({first.text})", lambda a, _: math.factorial(a - 1)),
                (f"H_{argument}", lambda a, _: sum(Fraction(1, j) for j in range(1, a + 1))),
                (f"({first.text})_{self.format_argument(second)}", lambda a, b: math.prod(range(a, a + b))),
                (rf"\lfloor \frac{{{first.text}}}{{2}} \rfloor", lambda a, _: a // 2),
            ]
        )
        return Formula(text, POWER, lambda values: function(first.evaluate(values), second.evaluate(values)))

    def generate_range(self, names, depth):
        index = next(name for name in "jkl" if name not in names)
        upper, term = self.generate_integer(names), self.generate_formula([*names, index, index, index], depth)
        command, combine = self.rng.choice([(r"\sum", sum), (r"\sum", sum), (r"\prod", math.prod)])
        limits = self.rng.choice(
            [
                f"_{{{index}=1}}^{self.format_argument(upper)}",
                rf"\limits^{{{upper.text}}}_{{{index} = 1}}",
                rf"_{{1 \leq {index} \leq {upper.text}}}",
            ]
        )
        # Without brackets, a nested \prod has no agreed extent.
        precedence = ATOM if command == r"\prod" and r"\prod" in term.text else PRODUCT
        text = concatenate(command + limits, self.rng.choice(["", " "]), self.format_operand(term, precedence))

        def evaluate(values):
            return combine(term.evaluate(values | {index: value}) for value in range(1, upper.evaluate(values) + 1))

        return Formula(text, PRODUCT, evaluate, is_open=True)

    def format_statement(self, text, value):
        """Return `text = value`, with a side condition that holds for the values of VARIABLES, or with none."""
        relation = self.rng.choice([" = ", "=", " &= ", " ={}& "])
        statement = rf"{text}{relation}\frac{{{value.numerator}}}{{{value.denominator}}}"
        if self.rng.random() < 0.4:
            statement += self.rng.choice(CONDITION_SEPARATORS) + self.rng.choice([r"q \ge 1", r"0 \le q \le 7"])
        return self.rng.choice(WRAPPERS) % statement


class PaperFormulaGenerator(FormulaGenerator):
    """Also writes decorated symbols, absolute values, deltas, double factorials, evaluation bars and Haar averages."""

    def generate_formula(self, names, depth):
        generators = [self.generate_decorated_name, self.generate_delta, self.generate_average]
        if depth:
            generators = [self.generate_absolute_value, self.generate_evaluation, self.generate_double_factorial]
        if self.rng.random() < (0.3 if depth else 0.7):
            return self.rng.choice(generators)(names, depth - 1)
        return super().generate_formula(names, depth)

    def generate_decorated_name(self, _names, _depth):
        name = self.rng.choice(list(DECORATED_VARIABLES))
        return Formula(f"{name} ", ATOM, lambda _: DECORATED_VARIABLES[name])

    def generate_delta(self, names, _depth):
        first, second = self.generate_integer(names), self.generate_integer(names)
        separator = "," if SUM in (first.precedence, second.precedence) else self.rng.choice([",", " ", ""])
        text = concatenate(r"\delta_{", first.text, separator, second.text, "}")
        return Formula(text, ATOM, lambda values: int(first.evaluate(values) == second.evaluate(values)))

    def generate_average(self, _names, _depth):
        """Write a joint moment of two entries of a row of U(size), whose squared moduli are Dirichlet distributed."""
        size, first, second = self.rng.randint(2, 5), self.rng.randint(1, 3), self.rng.randint(0, 1)
        conjugate = self.rng.choice([r"\bar{U}_{12}", r"\overline{U_{1,2}}", "U_{12}^*", r"U^\dagger_{21}"])
        integrand = f"|U_{{11}}|^{{{2 * first}}}" + f" U_{{12}} {conjugate}" * second
        text = self.rng.choice(
            [
                rf"\mathbb{{E}}_{{U \sim U({size})}}[{integrand}]",
                rf"\mathbb{{E}}_{{\mathrm{{Haar}}({size})}} {{\left[{integrand}\right]}}",
                rf"(\int_{{U({size})}} {integrand} \, dU)",
                rf"(\int_{{U({size})}} \mathrm{{d}}\mu(U) {integrand})",
            ]
        )
        value = Fraction(math.factorial(first), math.prod(range(size, size + first + second)))
        return Formula(text, ATOM, lambda _: value)

    def generate_absolute_value(self, names, depth):
        operand = self.generate_formula(names, depth)
        delimiters = [(r"\left|", r"\right|"), (r"\lvert ", r"\rvert "), (r"\bigl|", r"\bigr|")]
        opening, closing = self.rng.choice(delimiters + [("|", "|")] * ("|" not in operand.text))
        return Formula(opening + operand.text + closing, ATOM, lambda values: abs(operand.evaluate(values)))

    def generate_evaluation(self, names, depth):
        operand, value = self.generate_formula(names, depth), self.rng.randint(1, 4)
        text = rf"(\left. t ({operand.text}) + t^2 \right|_{{t={value}}})"
        return Formula(text, ATOM, lambda values: value * operand.evaluate(values) + value**2)

    def generate_double_factorial(self, names, _depth):
        operand = self.generate_integer(names)
        text = f"{self.format_operand(operand, ATOM)}!!"
        return Formula(text, POWER, lambda values: math.prod(range(operand.evaluate(values), 0, -2)))


def substitute_by_definition(statement):
    """Return a derivation that gives the variables their values. m and n are given as options."""
    values = VARIABLES | {name: value for name, value in DECORATED_VARIABLES.items() if f"{name} " in statement}
    return "".join(f"{name} := {value}\n" for name, value in values.items() if name not in "mn") + statement


@pytest.mark.parametrize(
    ("generator_class", "seed"),
    [*((FormulaGenerator, seed) for seed in range(3)), (PaperFormulaGenerator, 0), (PaperFormulaGenerator, 1)],
)
def test_random_latex_is_read_with_its_value_or_rejected(generator_class, seed):
    generator, statement_count, read_count = generator_class(seed), 150, 0
    for _ in range(statement_count):
        formula = generator.generate_formula(list(VARIABLES), generator.rng.randint(1, 3))
        offset = generator.rng.choice([0, 0, 0, 1])
        statement = generator.format_statement(formula.text, Fraction(formula.evaluate(VARIABLES)) + offset)
        try:
            steps = rt.certify(substitute_by_definition(statement), photons=VARIABLES["n"], modes=VARIABLES["m"])
        except InputError:
            continue
        assert [step.status for step in steps] == ["refuted" if offset else "proved"], statement
        read_count += 1
    assert read_count >= 0.8 * statement_count


@pytest.mark.parametrize("seed", range(2))
def test_random_commutator_of_mode_operators(seed):
    """[a, a†^p] = p a†^(p-1) and [n, a†^p] = p a†^p on one mode, and both vanish on two different modes."""
    rng = random.Random(seed)

    def format_operator(letter, mode, *, is_adjoint=False):
        symbol = rng.choice([letter, rf"\hat {letter}", rf"\hat{{{letter}}}", rf"\widehat {{ {letter} }}"])
        scripts = [rng.choice([f"_{mode}", f"_{{{mode}}}"]), rng.choice([r"^\dagger ", r"^{\dag}"]) * is_adjoint]
        return symbol + "".join(rng.sample(scripts, 2))

    for _ in range(30):
        letter, first, second, power, offset = (rng.choice(x) for x in ("an", "01p", "01q", (2, 3), (0, 0, 1)))
        opening, closing = rng.choice([("[", "]"), (r"\left[", r"\right]"), (r"\big[", r"\big]")])
        creation = f"({format_operator('a', second, is_adjoint=True)})"
        statement = (
            f"{opening}{format_operator(letter, first)}, {creation}^{power}{closing}"
            rf" = ({power} \delta_{{{first},{second}}} + {offset}) {creation}^{power - (letter == 'a')}"
        )
        assert rt.certify(statement)[0].status == ("refuted" if offset else "proved"), statement


@pytest.mark.parametrize("seed", range(2))
def test_random_word_of_maps_is_read_as_nested_calls(seed):
    """On component k of n photons, RL is (n - k)(n + k + m - 1), and L R is the same with n + 1 for n."""
    rng = random.Random(seed)
    eigenvalues = {"RL": "(n-k)(n+k+m-1)", "L R": "(n+1-k)(n+k+m)", "[L,R]": "(2n+m)", "H": "(2n+m)"}
    for _ in range(8):
        words, offset = rng.choices(list(eigenvalues), k=2), rng.choice([0, 0, 1])
        component = rng.choice(["P_k X", "P_k^{(n)}(X)", "P^{(n)}_{k} X"])
        factor = f"({''.join(eigenvalues[word] for word in words)} + {offset})"
        statement = rng.choice(
            [
                rf"{words[0]} \, {words[1]} {component} = {factor} {component}",
                rf"{words[0]} \, {words[1]} P_k = {factor} P_k^{{(n)}}",
                rf"\langle X, {words[0]} \, {words[1]} {component} \rangle = {factor} \|{component}\|_2^2",
            ]
        )
        assert rt.certify(statement)[0].status == ("refuted" if offset else "proved"), statement

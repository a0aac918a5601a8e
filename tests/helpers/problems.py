"""Problems that several test modules use."""

import sympy

import reptheory as rt

PROBLEM_ARGUMENTS = ["--state", "1,0,1,0", "--observable", "n0", "--postselect", "dual_rail"]
DUAL_RAIL_VARIANCE = sympy.Rational(31, 2100)


def build_problem(state="1,0,1,0", observable="n0", **options):
    return rt.read_problem(state, observable, **options)

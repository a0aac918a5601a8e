"""Perceval's states and postselection rules as input, against Perceval's own parser."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reptheory as rt
from reptheory.parsing.postselection_parser import parse_postselection
from tests.helpers import oracle as oracle
from tests.helpers import strategies as strategies
from tests.helpers.problems import DUAL_RAIL_VARIANCE

perceval = pytest.importorskip("perceval")


def test_basic_state_is_accepted_as_a_state():
    assert rt.moments(perceval.BasicState([1, 0, 1, 0]), "n0", postselect="dual_rail").variance == DUAL_RAIL_VARIANCE


def test_postselect_is_accepted_as_a_rule():
    assert (
        rt.moments("1,0,1,0", "n0", postselect=perceval.PostSelect("[0,1]==1 & [2,3]>0")).variance == DUAL_RAIL_VARIANCE
    )


def test_rejects_annotated_state():
    with pytest.raises(rt.InputError, match="annotations"):
        rt.moments(perceval.BasicState("|{_:0},{_:1}>"), "n0")


@settings(max_examples=200)
@given(strategies.conditions(4, depth=3), st.randoms())
def test_condition_parser_matches_perceval(condition, random):
    text, _ = condition
    if random.random() < 0.5 and "(!" in text:  # unwrap a negation, to test how far it extends
        start = depth = text.index("(!")
        depth = 0
        for end in range(start, len(text)):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            if depth == 0:
                break
        text = text[:start] + text[start + 1 : end] + text[end + 1 :]
    perceval_rule = perceval.PostSelect(text)
    rule = parse_postselection(text)
    for s in oracle.list_fock_states(4, 3) + oracle.list_fock_states(4, 1):
        expected = perceval_rule(perceval.BasicState(list(s)))
        assert rule.accepts(s) == parse_postselection(perceval_rule).accepts(s) == expected
        assert perceval.PostSelect(str(rule))(perceval.BasicState(list(s))) == expected


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from("&&||^"), st.sampled_from(["", "", "!", "!!"])), min_size=2, max_size=5))
def test_unbracketed_negation_has_same_extent_as_in_perceval(clauses):
    text = " ".join(f"{connective} {negation}[{i}]==1" for i, (connective, negation) in enumerate(clauses))[2:]
    try:
        perceval_rule = perceval.PostSelect(text)
    except RuntimeError:
        with pytest.raises(rt.InputError, match="need brackets"):
            parse_postselection(text)
    else:
        rule = parse_postselection(text)
        assert all(
            rule.accepts(s) == perceval_rule(perceval.BasicState(list(s))) for s in product((0, 1), repeat=len(clauses))
        )

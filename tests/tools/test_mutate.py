"""The mutation tool, and its table of faults."""

import builtins
import importlib.util
import symtable

import pytest

from appendix_checks.claims import CLAIMS
from tests.helpers.paths import REPOSITORY_ROOT

_spec = importlib.util.spec_from_file_location("mutate", REPOSITORY_ROOT / "tools" / "mutate.py")
mutate = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(mutate)
FAULTS = mutate.read_faults(mutate.FAULTS)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_fault_applies_and_names_an_existing_claim(fault):
    assert fault.apply_edit() != (mutate.ROOT / fault.file).read_text(encoding="utf-8")
    assert fault.claim in ["", *(claim.title for claim in CLAIMS)]


def find_unbound_names(source):
    module = symtable.symtable(source, "<source>", "exec")
    tables, global_names = [module], set()
    while tables:
        table = tables.pop()
        tables += table.get_children()
        global_names |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
    return global_names - {symbol.get_name() for symbol in module.get_symbols() if symbol.is_local()} - {*dir(builtins)}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_fault_introduces_no_undefined_name(fault):
    """A NameError would count as a caught fault, whatever the checks do."""
    original = (mutate.ROOT / fault.file).read_text(encoding="utf-8")
    assert find_unbound_names(fault.apply_edit()) <= find_unbound_names(original)
    assert "undefined_name" in find_unbound_names(f"{original}\ndef f():\n    return undefined_name\n")


def test_rejects_an_edit_that_does_not_apply():
    with pytest.raises(ValueError, match="occurs 0 times"):
        FAULTS[0]._replace(old="no such text").apply_edit()


@pytest.mark.parametrize(("status", "exit_status"), [("failed", 0), ("passed", 1), ("timeout", 1)])
def test_only_a_failed_claim_counts_as_caught(monkeypatch, capsys, status, exit_status):
    monkeypatch.setattr(mutate, "run_checks", lambda edits, *rest: mutate.CheckRun(status if edits else "passed"))
    assert mutate.main(["--sample", "3"]) == exit_status
    assert f"under {3 * (status == 'failed')} of 3 faults" in capsys.readouterr().out


def test_a_claim_that_fails_without_the_fault_is_an_error(monkeypatch):
    monkeypatch.setattr(mutate, "run_checks", lambda *arguments: mutate.CheckRun("failed"))
    with pytest.raises(SystemExit, match="2"):
        mutate.main(["--sample", "1"])


def test_seed_determines_the_sample(monkeypatch, capsys):
    monkeypatch.setattr(mutate, "run_checks", lambda *arguments: mutate.CheckRun("passed"))
    outputs = []
    for seed in "112":
        mutate.main(["--sample", "5", "--seed", seed])
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1] != outputs[2]

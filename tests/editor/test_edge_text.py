"""The editor's text says all that a machine does, and faults come with their line."""

import pytest

from crm_tutorial import (
    CountingRewardMachine,
    Edge,
    LetterWorldCountingRewardMachine,
    MachineError,
    MachineWarning,
    OfficeMachine,
    RoundTripMachine,
    Symbol,
    find_difference,
    run_trace,
)
from crm_tutorial.editor.edge_text import read_edges, write_edges

UNUSUAL = CountingRewardMachine.from_edges(
    Symbol,
    [Edge(2, "A / (NZ, -)", -1, (-1, 2), 1 / 3, success=False), Edge(2, "", 2)],
    u_0=2,
    c_0=(1, 0),
    state_names={2: "a: b; c", -1: "done"},
)


@pytest.mark.parametrize(
    "machine",
    [LetterWorldCountingRewardMachine(), RoundTripMachine(), OfficeMachine(3), UNUSUAL],
)
def test_a_machine_survives_being_written_and_read(machine):
    again = read_edges(write_edges(machine), machine.env_prop_enum)
    assert find_difference(again, machine) is None
    assert [e.change for e in again.edges] == [e.change for e in machine.edges]
    assert [e.success for e in again.edges] == [e.success for e in machine.edges]
    assert again.state_names == machine.state_names


def test_text_is_read_as_people_type_it():
    text = (
        "\ufeffCounters = (1,)\r\n\r\n"
        "  0->END :A/(NZ) ;Reward=−2; change=(-1,);  # pays\r\n"
        "0 → 0"
    )
    steps = run_trace(read_edges(text, Symbol), "B A")
    assert [(s.u, s.c, s.reward) for s in steps] == [(0, (1,), 0), (-1, (0,), -2)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 ->", "source -> target: guard"),
        ("0 -> 0: A and", "cannot be read"),
        ("0 -> 0: D", "no event 'D'"),
        ("0 -> 7: B", "state 7, which has no edges"),
        ("0 -> 0: B; pay 1", "one change or one reward"),
        ("0 -> 0: B; reward 1; reward 2", "one change or one reward"),
        ("0 -> 0: B; reward 0,5", "one number"),
        ("0 -> 0: B; reward inf", "finite"),
        ("0 -> 0: B; change 1", "add the line counters: 0"),
        ("0 -> 0: B; change x", "not whole numbers"),
        ("end -> 0: B", "no edge leaves it"),
        ("counters: -1", "0 or more"),
        ("start: first", "start: 0"),
    ],
)
def test_a_mistake_has_its_line(line, message):
    with pytest.raises(MachineError, match=message) as caught:
        read_edges(f"0 -> 0: A\n\n# a comment\n{line}\n0 -> 0: else", Symbol)
    assert caught.value.line == 4


def test_warnings_have_their_lines_even_when_two_edges_are_alike():
    text = "1 -> 0: B\n0 -> 1: A\n\n0 -> 1: A\n1 -> 1: C\n0 -> 0: else"
    with pytest.warns(MachineWarning) as caught:
        read_edges(text, Symbol)
    found = {warning.message.line: str(warning.message) for warning in caught}
    assert sorted(found) == [1, 4]
    assert "never taken" in found[4] and "State 1 has no edge" in found[1]
    assert found[1].endswith("1 -> 1: else")

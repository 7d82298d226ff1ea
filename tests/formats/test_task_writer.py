"""A written task file means what the machine does, to our reader and to a naive one."""

import itertools
import random
import re
from enum import Enum

import pytest

from crm_tutorial import (
    Edge,
    MachineError,
    OfficeEvent,
    OfficeMachine,
    RewardMachine,
    RoundTripMachine,
    Symbol,
    find_difference,
    read_task_file,
    write_task_file,
)

LINE = re.compile(r"\((\d+),(\d+),'([\w!&|]+)',ConstantRewardFunction\((.+)\)\)")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "task.txt"


def holds(guard, letters):
    """Read a guard as an "or" of "and"s, which is all that research code can."""
    return guard == "True" or any(
        all((x.lstrip("!") in letters) != x.startswith("!") for x in term.split("&"))
        for term in guard.split("|")
    )


def random_guard(rng, depth=2):
    if depth == 0:
        return rng.choice(["A", "B", "C", "not A", "not C"])
    left, right = random_guard(rng, depth - 1), random_guard(rng, depth - 1)
    return rng.choice([left, f"({left} or {right})", f"not ({left} and {right})"])


@pytest.mark.filterwarnings("ignore::crm_tutorial.MachineWarning")
def test_exactly_one_line_holds_and_it_does_what_the_machine_does(path):
    rng = random.Random(0)
    for _ in range(60):
        edges = [
            Edge(u, guard, rng.choice([-1, 0, 4]), reward=rng.choice([0, 1, -1 / 3]))
            for u in (0, 4)
            for guard in [*(random_guard(rng) for _ in range(rng.randrange(4))), ""]
        ]
        machine = RewardMachine.from_edges(Symbol, edges, u_0=4)
        write_task_file(machine, path)
        start, terminal, *rest = path.read_text(encoding="utf-8").splitlines()
        assert (start.split()[0], terminal.split()[0]) == ("4", "[5]")
        lines = [LINE.fullmatch(line).groups() for line in rest]
        reached = {4, *(int(target) for _, target, _, _ in lines)} - {5}
        for u, *flags in itertools.product(reached, *[(0, 1)] * 3):
            letters = "".join(itertools.compress("ABC", flags))
            edge = machine.edge_taken(u, (), {Symbol[x] for x in letters})
            assert [
                (int(target), float(reward))
                for source, target, guard, reward in lines
                if int(source) == u and holds(guard, letters)
            ] == [(5 if edge.target == -1 else edge.target, edge.constant_reward)]
        assert find_difference(read_task_file(path, Symbol), machine) is None


@pytest.mark.parametrize("task", [1, 2, 3, 4])
def test_office_tasks_are_written_in_the_maps_letters(task, path):
    write_task_file(OfficeMachine(task), path)
    assert {event.name for event in read_task_file(path).env_prop_enum} <= {*"abcdefgn"}
    assert not find_difference(read_task_file(path, OfficeEvent), OfficeMachine(task))


def test_letters_that_are_other_events_names_are_not_used(path):
    events = Enum("Swapped", {"a": "b", "b": "a"})
    machine = RewardMachine.from_edges(events, [Edge(0, "a", -1), Edge(0, "", 0)])
    write_task_file(machine, path)
    assert find_difference(read_task_file(path, events), machine) is None


def test_a_machine_that_does_not_fit_is_refused(path):
    with pytest.raises(MachineError, match="1 counter.*save_machine"):
        write_task_file(RoundTripMachine(), path)
    paid = RewardMachine.from_edges(Symbol, [Edge(0, "", 0, reward=lambda *step: 1)])
    with pytest.raises(MachineError, match="is a function"):
        write_task_file(paid, path)
    names = [f"{x}{n}" for n in range(12) for x in "ab"]
    guard = " and ".join(f"(a{n} or b{n})" for n in range(12))
    tangled = RewardMachine.from_edges(names, [Edge(0, guard, -1), Edge(0, "", 0)])
    with pytest.raises(MachineError, match="State 0: .*too long"):
        write_task_file(tangled, path)
    with pytest.warns(UserWarning, match="no edge"):
        gappy = RewardMachine(Symbol, [Edge(0, "A", -1)])
    with pytest.raises(MachineError, match="State 0 has no edge for some steps"):
        write_task_file(gappy, path)
    keyword = RewardMachine(["not"], [Edge(0, ("and", "not"), -1), Edge(0, "", 0)])
    with pytest.raises(MachineError, match="would not be read again"):
        write_task_file(keyword, path)
    assert not path.exists()


def test_only_an_earlier_task_file_is_replaced(path):
    path.write_text("1\nBuy milk\n", encoding="utf-8")
    with pytest.raises(FileExistsError, match="other work"):
        write_task_file(OfficeMachine(1), path)
    assert path.read_text(encoding="utf-8") == "1\nBuy milk\n"

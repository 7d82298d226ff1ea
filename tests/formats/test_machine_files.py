"""A saved machine comes back the same, and a typed one loads or says why not."""

import os
import pickle
import random
import subprocess
import sys
import tomllib
from enum import Enum

import pytest

from crm_tutorial import (
    CountingRewardMachine,
    CrossProduct,
    Edge,
    LetterWorldCountingRewardMachine,
    MachineError,
    OfficeMachine,
    OfficeWorld,
    RewardMachine,
    RoundTripMachine,
    Symbol,
    find_difference,
    load_machine,
    run_trace,
    save_machine,
    solve,
)

# The first version of the format. Every later release must load this very text.
TYPED = """\
# Count the As.
machine_format = 1
events = ["A", "B"]
start = 3
counters = [0]
samples = [[0], [2]]
edges = [
    { from = 3, guard = "A", to = 3, change = [1] },
    { from = 3, guard = "B / (NZ)", to = "end", reward = 1 },
    { from = 3, to = 3, reward = -0.1 },
]

[state_names]
3 = "déjà vu"
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.toml"


def parts(machine):
    edges = [edge._replace(guard=edge.guard.split()) for edge in machine.edges]
    samples = machine.sample_counter_configurations()
    return edges, machine.u_0, machine.c_0, samples, dict(machine.state_names)


@pytest.mark.parametrize(
    "machine",
    [LetterWorldCountingRewardMachine(), RoundTripMachine(), OfficeMachine(3)],
)
def test_the_courses_machines_come_back_whole(machine, path):
    save_machine(machine, path)
    again = load_machine(path, machine.env_prop_enum)
    assert again.env_prop_enum is machine.env_prop_enum
    assert parts(again) == parts(load_machine(path)) == parts(machine)


@pytest.mark.filterwarnings("ignore::crm_tutorial.MachineWarning")
def test_random_machines_come_back_whole(path):
    rng = random.Random(0)
    rewards = [0, 1, -0.1, 1 / 3, 1e-300, 1e22, -2.5e15]
    names = ['"', "\\", "a\nb", "\x7f\x00\xa0", "😀", "#", "'''"]
    for _ in range(40):
        size = rng.randrange(3)
        edges = [
            Edge(
                u,
                rng.choice(["A", "not (A or\tB)", "B &\nC", ""]),
                rng.choice([-1, 0, 7]),
                tuple(rng.randrange(-2, 3) for _ in range(size)),
                rng.choice(rewards),
            )
            for u in (0, 7, 0, 7)
        ]
        machine = CountingRewardMachine.from_edges(
            Symbol,
            edges,
            u_0=rng.choice([0, 7]),
            c_0=(4,) * size,
            samples=rng.choice([None, [], [(9,) * size]]),
            state_names={u: rng.choice(names) for u in (7, -1)},
        )
        save_machine(machine, path)
        assert parts(load_machine(path)) == parts(machine)


def test_many_counters_need_no_samples_to_be_saved(path):
    edges = [Edge(0, "", 0)]
    save_machine(CountingRewardMachine.from_edges(Symbol, edges, c_0=(1,) * 6), path)
    assert load_machine(path).c_0 == (1,) * 6


def test_an_alias_is_saved_as_the_event_that_it_stands_for(path):
    events = Enum("Events", [("KEY", 1), ("CARD", 1)])
    edges = [Edge(0, "CARD", -1, reward=1), Edge(0, "", 0)]
    save_machine(RewardMachine.from_edges(events, edges), path)
    assert run_trace(load_machine(path), "KEY")[0].reward == 1


@pytest.mark.slow
def test_a_machine_on_a_local_enum_loads_in_another_process(path):
    edges = [Edge(0, "X", -1, reward=2), Edge(0, "", 0)]
    save_machine(RewardMachine.from_edges(Enum("Mine", "X Y"), edges), path)
    code = "from crm_tutorial import *; import sys\n"
    code += "print(run_trace(load_machine(sys.argv[1]), 'Y X')[-1].reward)"
    assert float(subprocess.check_output([sys.executable, "-c", code, path])) == 2


@pytest.mark.parametrize(
    "as_saved",
    [
        str,
        lambda text: text.replace(" ", "\xa0"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n").replace(" = ", "\t=\t").rstrip(),
        lambda text: text.replace("start", "Start").replace("machine_", "MACHINE_"),
    ],
)
def test_a_typed_file_loads_however_it_was_saved(as_saved, path):
    path.write_bytes(as_saved(TYPED).encode())
    machine = pickle.loads(pickle.dumps(load_machine(path)))
    steps = [(s.u, s.c, s.reward) for s in run_trace(machine, "B A B")]
    assert steps == [(3, (0,), -0.1), (3, (1,), 0), (-1, (1,), 1)]
    assert machine.sample_counter_configurations() == [(0,), (2,)]
    assert machine.state_names == {3: "déjà vu"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"A", to', "“A”, to", r"line 8.*straight quotes"),
        ("reward = 1 },", "reward = 1 }", r"line 10.*comma"),
        ("reward = 1 ", "rewrad = 1 ", r"edge 2: .*Did you mean 'reward'"),
        ("reward = 1 ", "reward = true ", r"edge 2: reward is True"),
        ("reward = 1 ", 'reward = "exit()" ', r"edge 2: .*a plain number"),
        ("reward = 1 ", "reward = nan ", r"edge 2: .*finite"),
        ("change = [1]", "change = 1", r"edge 1: .*change = \[1\]"),
        ("change = [1]", "change = [1, 1]", r"edge 1: .*1 counter"),
        ('guard = "A"', 'guard = "a"', r"edge 1: .*Did you mean 'A'"),
        ("from = 3, to", "to", r"edge 3: from is missing"),
        ('"end"', "5", r"state 5, which has no edges"),
        ("start = 3", "start = 0", r"start state.*\[3\]"),
        ("start = 3", "start = 3\nSTART = 3", r"given twice"),
        ("[[0], [2]]", "[[0, 1]]", r"samples: .*do not fit"),
        ('["A", "B"]', '["A", "B b"]', r"events is .*one word"),
        ("3 = ", "three = ", r"state_names is"),
        ("machine_format = 1", "", r"no line machine_format = 1"),
        ("machine_format = 1", "machine_format = 3\nnew = 0", r"Upgrade"),
        ("[0]\n", "[" * 5000 + "]" * 5000 + "\n", r"nested too deeply"),
        ("start", "a" + ".a" * 100_000, r"nested too deeply"),
        ("# Count", "#" * 1_000_000, r"over 1,000,000 bytes"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mistake_is_named_with_its_place(old, new, message, path):
    assert old in TYPED
    path.write_text(TYPED.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(MachineError, match=rf"^m\.toml.*{message}"):
        load_machine(path)


def test_another_encoding_and_another_enum_are_refused(path):
    path.write_text(TYPED, encoding="utf-16")
    with pytest.raises(MachineError, match="Save it as UTF-8"):
        load_machine(path)
    path.write_text(TYPED, encoding="utf-8")
    with pytest.raises(MachineError, match="Few has no event 'B'"):
        load_machine(path, Enum("Few", "A"))


def test_a_reward_function_is_refused_by_edge_and_nothing_is_lost(path):
    path.write_text(TYPED, encoding="utf-8")
    edges = [Edge(0, "A", 0), Edge(0, "not A", 0, reward=lambda *step: 1)]
    with pytest.raises(MachineError, match="State 0, guard 'not A': .* function"):
        save_machine(RewardMachine.from_edges(Symbol, edges), path)
    assert path.read_text(encoding="utf-8") == TYPED


def test_only_an_earlier_machine_is_replaced(path):
    path.write_text('[project]\nname = "thesis"\n', encoding="utf-8")
    with pytest.raises(FileExistsError, match="other work"):
        save_machine(OfficeMachine(1), path)
    assert tomllib.loads(path.read_text("utf-8")) == {"project": {"name": "thesis"}}
    path.write_text(TYPED, encoding="utf-8-sig")
    save_machine(OfficeMachine(2), path)
    assert find_difference(load_machine(path), OfficeMachine(2)) is None
    assert list(path.parent.iterdir()) == [path]


def test_a_long_guard_and_a_name_full_of_dots_come_back(path):
    names = [f"event_{n}" for n in range(300)]
    edges = [Edge(0, ("or", *names), -1), Edge(0, "", 0)]
    machine = RewardMachine(names, edges, state_names={0: 'a " . ' * 30})
    save_machine(machine, path)
    assert parts(load_machine(path))[1:] == parts(machine)[1:]
    assert load_machine(path).edges[0].guard == machine.edges[0].guard


@pytest.mark.parametrize(("name", "depth"), [("not", 0), ("OR", 0), ("a", 60)])
def test_what_would_not_load_is_not_saved(name, depth, path):
    guard = ("and", name)
    for _ in range(depth):
        guard = ("not", ("or", guard, "b"))
    machine = RewardMachine([name, "b"], [Edge(0, guard, -1), Edge(0, "", 0)])
    path.write_text(TYPED, encoding="utf-8")
    with pytest.raises(MachineError, match="cannot be saved"):
        save_machine(machine, path)
    assert path.read_text(encoding="utf-8") == TYPED


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes, and rarely links")
def test_saving_follows_a_link_and_keeps_to_the_files_mode(path):
    path.write_text(TYPED, encoding="utf-8")
    path.chmod(0o640)
    link = path.with_name("link.toml")
    link.symlink_to(path)
    save_machine(OfficeMachine(1), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    assert find_difference(load_machine(path), OfficeMachine(1)) is None
    path.chmod(0o440)
    if not os.access(path, os.W_OK):  # the superuser may write anything
        with pytest.raises(PermissionError):
            save_machine(OfficeMachine(2), path)


def test_a_loaded_machine_reads_a_worlds_own_labels(path):
    save_machine(OfficeMachine(1), path)
    path.write_text(path.read_text("utf-8").replace('"MAIL", ', ""), encoding="utf-8")
    machine, world = load_machine(path), OfficeWorld()
    assert "MAIL" not in machine.env_prop_enum.__members__
    task = CrossProduct(world, machine, world.labelling_function())
    assert solve(task, 0.9).value == pytest.approx(0.9**14)

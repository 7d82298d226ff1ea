"""Reading task files, clean and as people type them."""

import pickle

import pytest

from crm_tutorial import (
    CrossProduct,
    GridWorld,
    MachineError,
    OfficeEvent,
    RewardMachine,
    find_difference,
    play,
    read_task_file,
    run_trace,
)

ERRAND = """\
3 # fetch the key k, then leave by door d or window w; x is fatal
[0, 8] # two ways to finish
(3,3,'!k&!x',ConstantRewardFunction(-0.5))
(3,5,'k&!x',ConstantRewardFunction(0))
(5,0,'d&!x',ConstantRewardFunction(2))
(5,0,'w&!x',ConstantRewardFunction(1))
(5,8,'d&x|w&x',ConstantRewardFunction(-1e1))
(5,5,'!x',ConstantRewardFunction(0))
(0,0,'True',ConstantRewardFunction(7))
"""


@pytest.fixture
def read(tmp_path):
    def read(text, events=None, **options):
        path = tmp_path / "errand.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_task_file(path, events, **options)

    return read


@pytest.mark.parametrize(
    ("trace", "rewards"),
    [
        ("- k - d", [-0.5, 0, 0, 2]),
        ("k w", [0, 1]),  # a parallel edge keeps its own reward
        ("k d+w", [0, 2]),
        ("k w+x", [0, -10]),
        ("d x", [-0.5, 0]),  # no edge matches
        ("k x", [0, 0]),  # and falling off does not collect the prize
    ],
)
def test_each_way_to_end(read, trace, rewards):
    steps = run_trace(read(ERRAND), trace + " - -")
    assert [step.reward for step in steps] == rewards
    assert steps[-1].u == -1


def test_the_machine_has_the_files_states_and_letters(read):
    machine = pickle.loads(pickle.dumps(read(ERRAND)))
    assert isinstance(machine, RewardMachine)
    assert (machine.u_0, machine.U) == (3, [3, 5])
    assert [event.name for event in machine.env_prop_enum] == ["d", "k", "w", "x"]
    assert machine.env_prop_enum is read(ERRAND).env_prop_enum


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  \n\n \t"),
        ("3 #", "\ufeff# étudiant 2\n\n3#"),
        (",", " ,\t"),
        (",", ",\xa0"),
        ("&", " & "),
        ("&", "&&"),
        ("'!x'", "'TRUE and not x'"),
        ("'", '"'),
        ("))", ")), # it's an edge"),
        ("ConstantRewardFunction", "constantrewardfunction"),
    ],
)
def test_everyday_variants_read_the_same(read, old, new):
    assert find_difference(read(ERRAND), read(ERRAND.replace(old, new))) is None


def test_letters_stand_for_the_values_or_names_of_a_given_enum(read):
    machine = read("0\n[1]\n(0,1,'f&mail',ConstantRewardFunction(1))", OfficeEvent)
    assert machine.env_prop_enum is OfficeEvent
    assert run_trace(machine, "COFFEE+MAIL")[0].reward == 1
    with pytest.raises(MachineError, match="line 3: OfficeEvent has no event 'k'"):
        read(ERRAND, OfficeEvent)


def test_true_and_false(read):
    machine = read(
        "0\n[]\n(0,0,'False',ConstantRewardFunction(9))\n"
        "(0,1,'True',ConstantRewardFunction(1))\n(1,0,'False',0)"
    )
    assert [step[1:] for step in run_trace(machine, "- - -")] == [
        (1, (), 1),
        (-1, (), 0),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "ConstantRewardFunction(2)",
            "Speed()",
            "line 5: .*Speed is unknown.*reward_functions=",
        ),
        ("(2)", "(1e999)", "line 5: the reward is inf"),
        ("(2)", "('2')", "line 5: the reward is '2'"),
        ("(2)", "(2,5)", "line 5: give .* one number"),
        ("(3,5,", "(3,-5,", "line 4: state -5 has no edges"),
        ("'k&!x'", "'k&|!x'", "line 4: it cannot be read"),
        ("'k&!x'", "'_k_'", "line 4: .*no event '_k_'"),
        ("'k&!x'", "'K&!x'", "both 'K' and 'k'"),
        ("'k&!x'", "(" * 900 + ")" * 900, "line 4: expected an edge"),
        ("'k&!x'", "'" + "k&" * 2000 + "k'", "line 4: it is over 2000"),
        ("3 #", "start #", "line 1: expected the start state"),
        ("3 #", "4 #", "start state u_0 = 4 has no edges"),
        ("3 #", "8 #", "line 2: the start state 8 is terminal"),
        ("[0, 8]", "0", "line 2: expected a list"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_file_is_refused_with_its_line(read, old, new, message):
    with pytest.raises(MachineError, match=f"^errand.txt.*{message}"):
        read(ERRAND.replace(old, new))


def test_files_that_are_not_tasks(read):
    for content, message in [
        (b"", "too short"),
        (ERRAND.encode("utf-16"), "Save it as UTF-8"),
        (b"#" * 1_000_001, "over 1,000,000 bytes"),
    ]:
        with pytest.raises(MachineError, match=message):
            read(content)


@pytest.mark.parametrize("old", ["3 ", "[0, 8]", "-0.5", "'!x'"])
def test_the_text_is_never_evaluated(read, tmp_path, monkeypatch, old):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MachineError, match="expected"):
        read(ERRAND.replace(old, "open('evaluated', 'w').write('')"))
    assert not (tmp_path / "evaluated").exists()


def test_a_task_file_runs_on_a_map(read):
    world = GridWorld("w@kdxz")
    labels = world.labelling_function()
    env = CrossProduct(world, read(ERRAND, labels.events), labels)
    assert play(env, "right right").total_reward == 2
    env = CrossProduct(world, read(ERRAND), labels)  # matched by name; z is not read
    assert play(env, "right right").total_reward == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(5,0,'d", "(5,11,'d", "line 5: state 11 has no edges and is not terminal"),
        ("(5,0,'w", "(55,0,'w", "line 6: no edge leads to state 55"),
        ("[0, 8]", "[0, 9]", "line 7: state 8 has no edges and is not terminal"),
    ],
)
def test_a_mistyped_state_is_named_with_its_line(read, old, new, message):
    with pytest.raises(MachineError, match=f"errand.txt, {message}"):
        read(ERRAND.replace(old, new))


def steps(machine, trace):
    return [(step.u, step.reward) for step in run_trace(machine, trace)]


@pytest.mark.parametrize("last", ["", "(2, 2, 'True', 0)"])
def test_a_sparse_file_waits_for_each_event(read, last):
    machine = read(f"0 # start\n(0, 1, 'key', 0)\n(1, 2, 'door', 1)\n{last}")
    assert steps(machine, "door key - door -") == [(0, 0), (1, 0), (1, 0), (-1, 1)]


def test_a_sparse_file_that_is_mistyped_or_ambiguous_is_refused(read):
    with pytest.raises(MachineError, match="line 3: no edge leads to state 1"):
        read("0\n(0, 11, 'key', 0)\n(1, 2, 'door', 1)")
    with pytest.raises(MachineError, match="line 2: .*reward of 1"):
        read("0\n(0, 1, 'key', 1)\n(1, 2, 'door', 1)")


def test_with_reward_functions_and_no_terminal_list_an_unmatched_step_ends(read):
    lines = ERRAND.replace("[0, 8]", "")
    assert find_difference(read(lines), read(ERRAND)) is None


def test_the_terminal_state_may_be_minus_one(read):
    machine = read("0\n[-1]\n(0,-1,'a',ConstantRewardFunction(1))\n(0,0,'!a',0)")
    assert steps(machine, "- a -") == [(0, 0), (-1, 1)]


def test_reward_functions_of_ones_own_get_their_literal_arguments(read):
    text = "0\n[1]\n(0,1,'a',Tip(2, times=3))\n(0,0,'!a',Speed())"
    makers = {"Tip": lambda amount, times: amount * times, "Speed": lambda: max}
    machine = read(text, reward_functions=makers)
    assert [edge.reward for edge in machine.edges] == [6, max]
    with pytest.raises(MachineError, match="line 3: Tip cannot be made"):
        read(text, reward_functions={"Tip": lambda: 1})

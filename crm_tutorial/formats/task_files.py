"""Reading the task files of reward-machine research."""

import ast
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from crm_tutorial.common.files import FilePath, read_text
from crm_tutorial.events import as_enum, make_events
from crm_tutorial.machine.core import RewardMachine
from crm_tutorial.machine.edges import END, Edge, RewardFunction, check_reward
from crm_tutorial.machine.errors import MachineError, located
from crm_tutorial.machine.formulas import (
    FALSE,
    TRUE,
    Atom,
    Formula,
    assume,
    atoms,
    can_hold,
    none_of,
    substitute,
)
from crm_tutorial.machine.guards import MAX_LENGTH, in_events, read_guard

MAX_BYTES = 1_000_000
EDGE_FORM = "(0, 1, 'a&!b', ConstantRewardFunction(0))"
CONSTANTS = {"true": TRUE, "false": FALSE}

RewardMakers = Mapping[str, Callable[..., float | RewardFunction]]


def read_task_file(
    path: FilePath,
    events: type[Enum] | Iterable[str] | None = None,
    *,
    reward_functions: RewardMakers | None = None,
) -> RewardMachine:
    """Read a reward machine from the text format used in reward-machine research.

        0    # the start state
        [1]  # the terminal states
        (0, 0, '!a', ConstantRewardFunction(0))
        (0, 1, 'a', ConstantRewardFunction(1))

    When no edge matches, the episode ends with reward 0. But in a file with no list of
    terminal states and plain numbers as rewards, the machine stays where it is.

    events: each letter stands for the member with that name or value. By default, an
        Enum is made from the letters: it is the result's `env_prop_enum`.
    reward_functions: with `{"Tip": make}`, the reward `Tip(2)` is `make(2)`, which is
        a number or a reward function. The text itself is never evaluated.
    """
    with located():
        text = read_text(path, MAX_BYTES)
    return parse_task(text, Path(path).name, events, reward_functions or {})


def parse_task(
    text: str,
    name: str,
    events: type[Enum] | Iterable[str] | None,
    makers: RewardMakers,
) -> RewardMachine:
    """Return the machine in the text of the task file `name`."""
    lines = {
        f"{name}, line {number}": code
        for number, line in enumerate(text.split("\n"), start=1)
        if (code := " ".join(line.partition("#")[0].split()))
    }
    if len(lines) < 2:
        raise MachineError(
            f"{name} is too short. A task file has a line with the start state, one "
            f"with a list of terminal states, then edges such as {EDGE_FORM}."
        )
    first, second, *_ = lines
    with located(first):
        start = _read(lines.pop(first), _state, "the start state, such as 0")
    terminal = None
    if "'" not in lines[second] and '"' not in lines[second]:  # it has no guard
        with located(second):
            expected = "a list of terminal states, such as [2]"
            terminal = _read(lines.pop(second), _states, expected)

    edges, sparse = {}, terminal is None
    for where, line in lines.items():
        with located(where):
            edge, function, args, kwargs = _read(
                line, _edge, f"an edge such as {EDGE_FORM}"
            )
            edges[where] = replace(edge, reward=_reward(function, args, kwargs, makers))
        sparse = sparse and function is None
    events = _own_events(name, edges.values()) if events is None else as_enum(events)
    spelled = partial(_spelled, _spellings(events))
    for where, edge in edges.items():
        with located(where):
            guard = assume(in_events(substitute(edge.guard, spelled), events), {})
        edges[where] = replace(edge, guard=guard)

    if terminal is None:
        terminal = _dead_ends(list(edges.values()))
    terminal.add(END)
    if start in terminal:
        raise MachineError(
            f"{second}: the start state {start} is terminal, so the task is over "
            "before it begins. Take it off the list, or start elsewhere."
        )
    edges = {where: e for where, e in edges.items() if e.source not in terminal}
    _check_states(start, terminal, edges, sparse)
    with located(name):
        complete = _completed(edges.values(), terminal, sparse)
        return RewardMachine(events, complete, u_0=start)


def _read(line: str, reader: Callable[[ast.expr], Any], expected: str) -> Any:
    if len(line) > MAX_LENGTH:
        raise MachineError(f"it is over {MAX_LENGTH} characters. Split the edge.")
    try:
        return reader(ast.parse(line.removesuffix(","), mode="eval").body)
    except MachineError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise MachineError(f"expected {expected}, but found {line:.80}") from None


def _state(node: ast.expr) -> int:
    if type(state := ast.literal_eval(node)) is not int:
        raise ValueError
    return state


def _states(node: ast.expr) -> set[int]:
    if not isinstance(node, ast.List | ast.Tuple | ast.Set):
        raise ValueError
    return set(map(_state, node.elts))


def _edge(node: ast.expr) -> tuple[Edge, str | None, list[Any], dict[Any, Any]]:
    """Return an edge, with its reward function's name, if any, and arguments."""
    match node:
        case ast.Tuple([source, target, ast.Constant(str(guard)), reward]):
            edge = Edge(_state(source), read_guard(guard, 0), _state(target))
            if not isinstance(reward, ast.Call):
                return edge, None, [ast.literal_eval(reward)], {}
            args = [ast.literal_eval(argument) for argument in reward.args]
            kwargs = {k.arg: ast.literal_eval(k.value) for k in reward.keywords}
            return edge, ast.unparse(reward.func), args, kwargs
    raise ValueError


def _reward(
    name: str | None, args: list[Any], kwargs: dict[str, Any], makers: RewardMakers
) -> float | RewardFunction:
    if name is not None and name in makers:
        try:
            reward = makers[name](*args, **kwargs)
        except TypeError as error:
            raise MachineError(f"{name} cannot be made: {error}") from None
    elif name is not None and name.lower() != "constantrewardfunction":
        raise MachineError(
            f"the reward function {name} is unknown. Pass reward_functions="
            f'{{"{name}": make}}, where make takes its arguments, and returns a '
            "number or a function of (obs, action, next_obs)."
        )
    elif len(args) != 1 or kwargs:
        raise MachineError(f"give {name} one number, as in {name}(0).")
    else:
        reward = args[0]
    check_reward(reward)
    return reward


def _dead_ends(edges: list[Edge]) -> set[int]:
    """Return the states with no edges but a `True` loop that pays a number."""
    busy = {
        e.source
        for e in edges
        if e.target != e.source or e.guard != TRUE or callable(e.reward)
    }
    return {edge.target for edge in edges} - busy


def _check_states(
    start: int, terminal: set[int], edges: dict[str, Edge], sparse: bool
) -> None:
    """Refuse a state that leads nowhere or that nothing leads to: it is mistyped."""
    sources = {edge.source for edge in edges.values()}
    targets = {start} | {e.target for e in edges.values() if e.target != e.source}
    for where, edge in edges.items():
        if edge.target not in sources and edge.target not in terminal:
            raise MachineError(
                f"{where}: state {edge.target} has no edges and is not terminal. Mend "
                "the number, or add it to the terminal states."
            )
        if edge.source not in targets and start in sources:
            raise MachineError(
                f"{where}: no edge leads to state {edge.source}. Mend the number, or "
                "remove the line."
            )
        if sparse and edge.reward == 1 and edge.target not in terminal:
            raise MachineError(
                f"{where}: research code ends such a task at a reward of 1, yet state "
                f"{edge.target} has edges. Remove them, or use a machine file."
            )


def _completed(edges: Iterable[Edge], terminal: set[int], sparse: bool) -> list[Edge]:
    """Send terminal states to -1, and add an edge for the steps that match no other."""
    guards: dict[int, list[Formula]] = {}
    complete = []
    for edge in edges:
        guards.setdefault(edge.source, []).append(edge.guard)
        if edge.guard != FALSE:
            target = END if edge.target in terminal else edge.target
            complete.append(replace(edge, guard=("and", edge.guard), target=target))
    for u in guards:
        if can_hold(none_of(guards[u])):
            complete.append(Edge(u, "", u if sparse else END))
    return complete


def _own_events(name: str, edges: Iterable[Edge]) -> type[Enum]:
    words = {str(word) for edge in edges for word in atoms(edge.guard)}
    letters = {w for w in words if w.lower() not in CONSTANTS and w[0] != "_"}
    spellings: dict[str, str] = {}
    for letter in sorted(letters):
        if (other := spellings.setdefault(letter.lower(), letter)) != letter:
            raise MachineError(
                f"{name} uses both {other!r} and {letter!r}. If they are one "
                "event, spell it one way. If not, pass an Enum with both as events."
            )
    return make_events(letters)


def _spellings(events: type[Enum]) -> dict[str, str]:
    """Map each way that a file may spell an event to its name in the Enum."""
    names = {e.value: e.name for e in events if isinstance(e.value, str)}
    names |= {name: name for name in events.__members__}
    return {spelling.lower(): name for spelling, name in names.items()} | names


def _spelled(names: dict[str, str], atom: Atom) -> Formula:
    """Return what a word of the file stands for, in whatever case it was typed."""
    word, lower = str(atom), str(atom).lower()
    return CONSTANTS.get(lower) or names.get(word) or names.get(lower, word)

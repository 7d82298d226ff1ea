"""Machines as TOML files that a person can type. Loading one never runs code."""

import difflib
import itertools
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from crm_tutorial.common.files import (
    FilePath,
    read_text,
    refuse_other_work,
    write_whole,
)
from crm_tutorial.events import as_enum, is_event_name, unknown_event
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import (
    END,
    CheckedEdge,
    Counters,
    Edge,
    check_edge,
    checked_counters,
)
from crm_tutorial.machine.errors import MachineError, located, place
from crm_tutorial.machine.formulas import atoms
from crm_tutorial.machine.guards import read_guard, write_guard

VERSION = 2  # which adds an edge's `success`. A machine without any is saved as 1
MAX_BYTES = 1_000_000
VERSION_LINE = re.compile(r"^[ \t]*machine_format[ \t]*=", re.MULTILINE | re.IGNORECASE)
# TOML's reader takes time with the square of the length of a key such as a.b.c.
DEEP_KEY = re.compile(r"(?:\.[^.=,\n]+){20}")
STRING_OR_COMMENT = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*'?""")
EDGE_FORM = '{ from = 0, guard = "A", to = 1, reward = 1 }'


class _Key(NamedTuple):
    """What a key may hold, and an example to show when it holds something else."""

    fits: Callable[[Any], bool]
    example: str
    required: bool = False


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds  # to isinstance, true is a number


def _list_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: type(value) is list and all(map(fits, value))


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _names_states(value: Any) -> bool:
    return type(value) is dict and all(
        re.fullmatch(r"-1|[0-9]{1,18}", u) and type(name) is str
        for u, name in value.items()
    )


FILE_KEYS = {
    "machine_format": _Key(_is(int), "1", required=True),
    "events": _Key(_list_of(is_event_name), '["A", "B"], each one word', required=True),
    "start": _Key(_is_count, "0"),
    "counters": _Key(_list_of(_is_count), "[0], a count from 0 up for each counter"),
    "samples": _Key(_list_of(_list_of(_is_count)), "[[0], [1], [2]]"),
    "state_names": _Key(_names_states, '{ 0 = "fetching", 1 = "carrying" }'),
    "edges": _Key(_list_of(_is(dict)), f"[{EDGE_FORM}]", required=True),
}
EDGE_KEYS = {
    "from": _Key(_is_count, "0", required=True),
    "guard": _Key(_is(str), '"A and not B / (NZ)"'),
    "to": _Key(lambda u: type(u) is int or u == "end", '1, or "end"', required=True),
    "change": _Key(_list_of(_is(int)), "[1], a whole number for each counter"),
    "reward": _Key(_is(int, float), "1, a plain number"),
    "success": _Key(_is(bool), "true"),
}


def save_machine(machine: CountingRewardMachine, path: FilePath) -> None:
    """Write a machine to a TOML file. Only an earlier machine is ever replaced."""
    check_writable(machine)
    text = _as_toml(machine)
    if len(text.encode()) > MAX_BYTES:
        raise MachineError(
            f"This machine would take over {MAX_BYTES:,} bytes, too many to load "
            "again. Give it fewer edges or samples."
        )
    with located("This machine cannot be saved, as it would not load again"):
        _from_toml(text, None)
    refuse_other_work(path, "a machine", VERSION_LINE.search)
    write_whole(path, text)


def load_machine(
    path: FilePath, events: type[Enum] | Iterable[str] | None = None
) -> CountingRewardMachine:
    """Read a machine that `save_machine` wrote, or that you typed.

        machine_format = 1
        events = ["key", "door"]
        edges = [
            { from = 0, guard = "key", to = 1 },
            { from = 0, to = 0 },
            { from = 1, guard = "door", to = "end", reward = 1 },
            { from = 1, to = 1 },
        ]

    The machine matches events by name. Pass an Enum as `events` to make it the
    machine's own, and to check the file's names against it.
    """
    given = None if events is None else as_enum(events)
    with located():
        text = read_text(path, MAX_BYTES)
    with located(Path(path).name):
        return CountingRewardMachine.from_edges(**_from_toml(text, given))


def _from_toml(text: str, events: type[Enum] | None) -> dict[str, Any]:
    """Return the arguments of `from_edges` that a file's text gives."""
    table = _checked(_parse(text), FILE_KEYS)
    events = events or as_enum(table["events"])
    if unknown := [n for n in table["events"] if n not in events.__members__]:
        raise MachineError(unknown_event(unknown[0], events, events.__name__))
    c_0, edges = tuple(table.get("counters", ())), []
    for number, edge in enumerate(table["edges"], start=1):
        with located(f"edge {number}"):
            edges.append(check_edge(_edge(edge), events, len(c_0)))
    with located("samples"):
        for sample in table.get("samples", ()):
            checked_counters(sample, c_0)
    return {
        "env_prop_enum": events,
        "edges": edges,
        "u_0": table.get("start", 0),
        "c_0": c_0,
        "samples": table.get("samples"),
        "state_names": {int(u): n for u, n in table.get("state_names", {}).items()},
    }


def check_writable(machine: CountingRewardMachine) -> None:
    """Refuse anything but a machine whose rewards are all numbers."""
    if not isinstance(machine, CountingRewardMachine):
        raise TypeError(
            f"{machine!r:.80} is not a machine. Pass one first, such as "
            "RoundTripMachine(), or the .crm of a CrossProduct."
        )
    for edge in machine.edges:
        if edge.constant_reward is None:
            raise MachineError(
                f"{place(edge.source, edge.guard)}: its reward is a function, which "
                "cannot be written down without its code. Give the edge a number."
            )


def guard_text(edge: CheckedEdge, events: type[Enum]) -> str:
    """Return a guard on one line, in its author's words unless one is an alias."""
    aliases = {name for name, e in events.__members__.items() if name != e.name}
    counters = len(edge.change)
    if aliases and aliases & set(atoms(read_guard(edge.guard, counters))):
        return write_guard(edge.formula, counters)
    return " ".join(edge.guard.split())


def own_samples(machine: CountingRewardMachine) -> list[Counters] | None:
    """Return the counter values that a machine imagines, unless they are the usual."""
    try:
        samples = [tuple(map(int, c)) for c in machine.sample_counter_configurations()]
    except MachineError:  # it names none, and has too many counters for the usual
        return None
    usual = itertools.product(range(6), repeat=len(machine.c_0))
    is_usual = len(samples) == 6 ** len(machine.c_0) and samples == list(usual)
    return None if is_usual else samples


def number_text(number: float) -> str:
    """Return a number with all its digits, and a whole one without ".0"."""
    return repr(float(number)).removesuffix(".0")


def _as_toml(machine: CountingRewardMachine) -> str:
    names = [event.name for event in machine.env_prop_enum]
    tested = {atom for edge in machine.edges for atom in atoms(edge.formula)}
    for name in names:
        is_operator = name in tested and name.lower() in ("and", "or", "not")
        if is_operator or not is_event_name(name):
            raise MachineError(
                f"The event {name!r} cannot be saved. Name it with one word, other "
                "than and, or and not."
            )
    version = 1 if all(edge.success is None for edge in machine.edges) else VERSION
    lines = [
        "# A counting reward machine. Read it with crm_tutorial.load_machine.",
        f"machine_format = {version}",
        f"events = [{', '.join(map(_quoted, names))}]",
        f"start = {machine.u_0}",
        f"counters = {[int(count) for count in machine.c_0]}",
    ]
    if (samples := own_samples(machine)) is not None:
        lines.append(f"samples = {[list(c) for c in samples]}")
    lines += ["", "# In each state, the first edge whose guard holds is taken."]
    edges = (_edge_as_toml(edge, machine.env_prop_enum) for edge in machine.edges)
    lines += ["edges = [", *(f"    {edge}," for edge in edges), "]"]
    # A name for a state that the machine does not have is never shown.
    if named := [u for u in (*machine.U, END) if u in machine.state_names]:
        lines += ["", "[state_names]"]
        lines += [f"{u} = {_quoted(machine.state_names[u])}" for u in named]
    return "\n".join(lines) + "\n"


def _edge_as_toml(edge: CheckedEdge, events: type[Enum]) -> str:
    target = '"end"' if edge.target == END else edge.target
    text = f"from = {edge.source}, guard = {_quoted(guard_text(edge, events))}"
    text += f", to = {target}"
    if any(edge.change):
        text += f", change = {list(edge.change)}"
    if edge.constant_reward:
        text += f", reward = {number_text(edge.constant_reward)}"
    if edge.success is not None:
        text += f", success = {json.dumps(bool(edge.success))}"
    return f"{{ {text} }}"


def _quoted(words: object) -> str:
    """JSON's strings are TOML's too, but a bare DEL or no-break space is not kept."""
    quoted = json.dumps(str(words), ensure_ascii=False)
    return quoted.replace("\x7f", "\\u007f").replace("\xa0", "\\u00a0")


def _parse(text: str) -> dict[str, Any]:
    # Text that was copied from a web page has no-break spaces, which TOML refuses.
    text = text.replace("\xa0", " ")
    if not VERSION_LINE.search(text):
        raise MachineError(
            "it has no line machine_format = 1. If it is a machine, put that at the "
            "top. For a task file of research code, use read_task_file."
        )
    too_deep = MachineError("it is nested too deeply. Is it a machine?")
    if DEEP_KEY.search(STRING_OR_COMMENT.sub("text", text)):
        raise too_deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise MachineError(
            f"it is not TOML: {error}. Put words in straight quotes, and each edge on "
            f"a line of its own with a comma after it, as in {EDGE_FORM},"
        ) from None
    version = table.get("machine_format", VERSION)
    if type(version) is int and not 1 <= version <= VERSION:
        raise MachineError(
            f"its machine_format is {version}, but this crm-tutorial reads 1 to "
            f"{VERSION}. Upgrade crm-tutorial, or mend the number."
        )
    return table


def _checked(table: Mapping[str, Any], keys: Mapping[str, _Key]) -> dict[str, Any]:
    """Return a table with its keys in small letters, once each is known and fits."""
    found: dict[str, Any] = {}
    for typed, value in table.items():
        key = typed.lower()
        if key not in keys:
            nearest = difflib.get_close_matches(key[:80], keys, n=1)
            guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
            raise MachineError(
                f"there is no key {typed!r:.80}. {guess}"
                f"The keys here are: {', '.join(keys)}."
            )
        if key in found:
            raise MachineError(f"the key {key!r} is given twice. Keep one.")
        if not keys[key].fits(value):
            raise MachineError(
                f"{key} is {value!r:.80}. Write it as in {key} = {keys[key].example}."
            )
        found[key] = value
    for key in keys:
        if keys[key].required and key not in found:
            raise MachineError(f"{key} is missing. Add {key} = {keys[key].example}.")
    return found


def _edge(table: Mapping[str, Any]) -> Edge:
    edge = _checked(table, EDGE_KEYS)
    target = END if edge["to"] == "end" else edge["to"]
    change = tuple(edge["change"]) if "change" in edge else None
    guard, reward = edge.get("guard", ""), edge.get("reward", 0)
    return Edge(edge["from"], guard, target, change, reward, edge.get("success"))

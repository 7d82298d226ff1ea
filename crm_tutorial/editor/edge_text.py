"""A machine as a few lines of text, which is how the editor shows one.

    counters: 0, 3
    state 0: watering
    0 -> 0: WELL / (Z, -); change +2, 0
    0 -> end: HOME / (-, Z); reward 1
    0 -> 0: else

A line such as `start: 2` names another start state than 0. An edge to end may close
with `; success` or `; failure`, for use in a composed task.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum

from crm_tutorial.formats.machine_files import check_writable, guard_text, number_text
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, Counters, Edge, check_edge
from crm_tutorial.machine.errors import MachineError, MachineWarning
from crm_tutorial.machine.guards import MAX_LENGTH

STATE = r"(end|-1|\d{1,9})"
EDGE = re.compile(rf"{STATE} ?(?:-+>|→) ?{STATE}(?: ?:(.*))?", re.IGNORECASE)
STATE_NAME = re.compile(rf"state {STATE} ?:(.*)", re.IGNORECASE)
SETTING = re.compile(r"(start|counters) ?[:=](.*)", re.IGNORECASE)
EFFECT = re.compile(r"(change|reward) ?[:=]?(.*)", re.IGNORECASE)
GAP = re.compile(r"State (\d+) has no edge for [^.]*\.")


class LineError(MachineError):
    """A mistake on a line of a text, counted from 1. `others` are on further lines."""

    def __init__(
        self, message: str, line: int | None = None, others: Sequence["LineError"] = ()
    ) -> None:
        super().__init__(message)
        self.line, self.others = line, others


class LineWarning(LineError, MachineWarning):
    """A doubt about a line of a text."""


def write_edges(machine: CountingRewardMachine) -> str:
    """Return a machine as text, with an edge on each line."""
    check_writable(machine)
    lines = [f"start: {machine.u_0}"] if machine.u_0 != 0 else []
    if machine.c_0:
        lines.append(f"counters: {_listed(machine.c_0)}")
    for u, name in machine.state_names.items():
        lines.append(f"state {_state_text(u)}: {' '.join(str(name).split())}")
    for edge in machine.edges:
        guard = guard_text(edge, machine.env_prop_enum)
        if not guard and "else" not in machine.env_prop_enum.__members__:
            guard = "else"
        line = f"{edge.source} -> {_state_text(edge.target)}: {guard}"
        if any(edge.change):
            line += f"; change {', '.join(f'{n:+}' if n else '0' for n in edge.change)}"
        if edge.constant_reward:
            line += f"; reward {number_text(edge.constant_reward)}"
        if edge.success is not None:
            line += "; success" if edge.success else "; failure"
        lines.append(line)
    return "\n".join(lines)


def read_edges(
    text: str, events: type[Enum], samples: list[Counters] | None = None
) -> CountingRewardMachine:
    """Return the machine that a text describes. Errors and warnings have a `line`.

    The text says nothing of `samples`. They are used if they fit its counters.
    """
    faults: list[LineError] = []
    settings, names, edges = _parse(text, faults)
    if not edges and not faults:
        raise MachineError("There are no edges yet. Type one, such as 0 -> 0: else")
    start_line, (u_0,) = settings.get("start", (None, (0,)))
    c_0 = settings.get("counters", (None, ()))[1]
    # A line that could not be read may be the one that gives a state or a counter.
    all_read = not faults
    sources = {edge.source for edge in edges.values()}
    if all_read and u_0 not in sources:
        message = (
            f"The start state, {u_0}, has no edges. Give it one, such as "
            f"{u_0} -> {u_0}: else, or start elsewhere, as in start: {max(sources)}"
        )
        faults.append(LineError(message, start_line or min(edges)))
    for number, edge in edges.items():
        with _at_line(number, faults):
            if all_read:
                _check_counters(edge, len(c_0))
                _check_target(edge, sources)
            used = set(_counters_used(edge).values()) or {0}
            if len(used) == 1:
                check_edge(edge, events, used.pop())
    if faults:
        first, *others = sorted(faults, key=lambda fault: fault.line or 0)
        raise LineError(str(first), first.line, others)
    if samples and len(samples[0]) != len(c_0):
        samples = None
    with warnings.catch_warnings(record=True, action="always") as caught:
        machine = CountingRewardMachine.from_edges(
            events, edges.values(), u_0=u_0, c_0=c_0, samples=samples, state_names=names
        )
    for warning in caught or []:
        found = locate(warning.message, text)
        warnings.warn(LineWarning(str(found), found.line, found.others), stacklevel=2)
    return machine


def locate(fault: object, text: str = "") -> LineError:
    """Return a machine's error or warning in this syntax, at its lines of `text`."""
    edges = _parse(text, [])[2]
    message = str(fault)
    if gap := GAP.search(message):
        u = int(gap[1])
        message = f"{gap[0]} Add one, or end this state's edges with {u} -> {u}: else"
        lines = [number for number, edge in edges.items() if edge.source == u]
        others = [LineError("", number) for number in lines[1:]]
        return LineError(message, min(lines, default=None), others)
    at = getattr(fault, "at", None)
    if at is None or not edges:
        return LineError(message)
    line = [number for number, edge in edges.items() if edge.source == at[0]][at[1]]
    if "below zero" in message:
        guard, change = str(edges[line].guard), edges[line].change or ()
        tests = ", ".join("NZ" if n < 0 else "-" for n in change)
        message = (
            "This edge can take a counter below zero. Test the counter in its guard, "
            f"as in {guard.partition('/')[0].strip()} / ({tests})"
        )
    return LineError(message, line)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that holds more than a comment, tidied, with its number."""
    for number, line in enumerate(text.lstrip("\ufeff").split("\n"), start=1):
        if words := line.partition("#")[0].replace("−", "-").split():
            yield number, " ".join(words)


def _parse(
    text: str, faults: list[LineError]
) -> tuple[dict[str, tuple[int | None, Counters]], dict[int, str], dict[int, Edge]]:
    """Return the settings with their lines, the states' names, and each line's edge."""
    settings: dict[str, tuple[int | None, Counters]] = {}
    names, edges = {}, {}
    for number, line in numbered_lines(text):
        with _at_line(number, faults):
            if len(line) > MAX_LENGTH:
                raise MachineError(f"It is over {MAX_LENGTH} characters. Split it.")
            if match := SETTING.fullmatch(line):
                name = match[1].lower()
                if name in settings:
                    raise MachineError(f"{name} is given twice. Keep one.")
                settings[name] = number, _setting(name, match[2].strip())
            elif match := STATE_NAME.fullmatch(line):
                names[_state(match[1])] = match[2].strip()
            else:
                edges[number] = _edge(line)
    return settings, names, edges


def _edge(line: str) -> Edge:
    arrow, *parts = map(str.strip, line.rstrip("; ").split(";"))
    if not (match := EDGE.fullmatch(arrow)):
        raise MachineError(
            "Write an edge as source -> target: guard, as in 0 -> 1: A and not B"
        )
    effects: dict[str, str] = {}
    success = None
    if parts and parts[-1].lower() in ("success", "failure"):
        success = parts.pop().lower() == "success"
    for part in parts:
        if not (effect := EFFECT.fullmatch(part)) or effect[1].lower() in effects:
            raise MachineError(
                "After a semicolon comes one change or one reward, as in "
                "0 -> 1: A; change +1; reward 0.5"
            )
        effects[effect[1].lower()] = effect[2].strip()
    if _state(match[1]) == END:
        raise MachineError("The task is over at end, so no edge leaves it.")
    try:
        reward = float(effects.get("reward", 0))
    except ValueError:
        raise MachineError("Give the reward as one number, as in reward 0.5") from None
    change = _numbers(effects["change"]) if "change" in effects else None
    guard = (match[3] or "").strip()
    return Edge(_state(match[1]), guard, _state(match[2]), change, reward, success)


def _setting(name: str, words: str) -> Counters:
    if name == "start" and not re.fullmatch(r"\d{1,9}", words):
        raise MachineError("Give the start as one state's number, as in start: 0")
    numbers = _numbers(words)
    if min(numbers, default=0) < 0:
        raise MachineError("Start each counter at 0 or more, as in counters: 0, 3")
    return numbers


def _counters_used(edge: Edge) -> dict[str, int]:
    """Return how many counters an edge tests and changes, if it does either."""
    used = {}
    if tests := re.findall(r"N?Z|-", str(edge.guard).partition("/")[2].upper()):
        used["tests"] = len(tests)
    if edge.change is not None:
        used["changes"] = len(edge.change)
    return used


def _check_counters(edge: Edge, counters: int) -> None:
    for verb, count in _counters_used(edge).items():
        if count > 0 and counters == 0:
            raise MachineError(
                f"This edge {verb} a counter, but the machine has none. To give each "
                f"its first value, add the line counters: {_listed((0,) * count)}"
            )
        if count != counters:
            if verb == "tests":
                example = f"/ (NZ{', -' * (counters - 1)})"
            else:
                example = f"change +1{', 0' * (counters - 1)}"
            raise MachineError(
                f"The machine has {counters} counter(s), and this edge {verb} {count}. "
                f"Give one entry for each counter, as in {example}"
            )


def _check_target(edge: Edge, sources: set[int]) -> None:
    if edge.target != END and edge.target not in sources:
        raise MachineError(
            f"It leads to state {edge.target}, which has no edges. Lead to end, or "
            f"give that state an edge, such as {edge.target} -> {edge.target}: else"
        )


@contextmanager
def _at_line(number: int, faults: list[LineError]) -> Iterator[None]:
    try:
        yield
    except MachineError as error:
        faults.append(LineError(str(error), number))


def _numbers(words: str) -> Counters:
    numbers = words.strip("()[] ").replace(",", " ").split()
    if not all(re.fullmatch(r"[+-]?\d{1,9}", number) for number in numbers):
        raise MachineError(
            f"{words!r:.40} is not whole numbers of up to nine digits. Give one per "
            "counter, such as 2, 0"
        )
    return tuple(map(int, numbers))


def _listed(numbers: Counters) -> str:
    return ", ".join(map(str, numbers))


def _state(word: str) -> int:
    return END if word.lower() == "end" else int(word)


def _state_text(u: int) -> str:
    return "end" if u == END else str(u)

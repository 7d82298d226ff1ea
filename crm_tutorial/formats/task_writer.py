"""Writing the task files of Toro Icarte, Klassen, Valenzano and McIlraith.

Their code reads a guard only as an "or" of "and"s, with no brackets, and expects at
most one guard of a state to hold. So each edge is written with all that it takes to
get past the edges before it.
"""

import re
from collections.abc import Iterator
from enum import Enum

from crm_tutorial.common.files import FilePath, refuse_other_work, write_whole
from crm_tutorial.formats.machine_files import check_writable, number_text
from crm_tutorial.formats.task_files import MAX_BYTES, parse_task
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, CheckedEdge
from crm_tutorial.machine.errors import MachineError, located
from crm_tutorial.machine.formulas import (
    FALSE,
    TRUE,
    Formula,
    assume,
    atoms,
    can_hold,
    none_of,
    substitute,
)
from crm_tutorial.machine.guards import MAX_LENGTH, write_guard

MAX_CASES = 5_000
# The start state, the list of terminal states, and the bracket of the first edge.
TASK_FILE = re.compile(r"\s*\d+\s+\[[-\d,\s]*\]\s+\(")


def write_task_file(machine: CountingRewardMachine, path: FilePath) -> None:
    """Write a machine in the research format that `read_task_file` reads.

    The format has no counters, no state names, and only numbers as rewards. If the
    value of each event is a letter, as in `COFFEE = "f"`, the letters are written.
    Only an earlier task file is ever replaced.
    """
    check_writable(machine)
    if machine.c_0:
        raise MachineError(
            f"This machine has {len(machine.c_0)} counter(s), and a task file cannot "
            "hold any. Use save_machine."
        )
    terminal, letters = max(machine.U) + 1, _letters(machine.env_prop_enum)
    lines = [f"{machine.u_0} # initial state", f"[{terminal}] # terminal state"]
    states = [machine.u_0]  # those that can be reached, since the reader refuses others
    written: dict[int, list[str]] = {}
    for u in states:
        _check_state(u, machine.leaving[u])
        written[u] = []
        for (target, reward), taken in _outcomes(machine.leaving[u], letters).items():
            if terms := list(_terms(taken, u)):
                guard = write_guard(("or", *terms), 0, symbols=True) or "True"
                ends = f"{u},{terminal if target == END else target}"
                line = f"({ends},'{guard}',ConstantRewardFunction({reward}))"
                if len(line) > MAX_LENGTH:
                    raise _too_tangled(u)
                written[u].append(line)
                if target != END and target not in states:
                    states.append(target)
    lines += [line for u in sorted(written) for line in written[u]]
    text = "\n".join(lines) + "\n"
    if len(text.encode()) > MAX_BYTES:
        raise MachineError(
            f"This would take over {MAX_BYTES:,} bytes. Use save_machine."
        )
    with located("This machine cannot be written, as it would not be read again"):
        parse_task(text, "the file", machine.env_prop_enum, {})
    refuse_other_work(path, "a task file", _is_task_file)
    write_whole(path, text)


def _check_state(u: int, edges: list[CheckedEdge]) -> None:
    if can_hold(none_of([edge.formula for edge in edges])):
        raise MachineError(
            f"State {u} has no edge for some steps, and a task file would end the "
            'episode on those. End its edges with a default, whose guard is "".'
        )
    if any(edge.success is not None for edge in edges):
        raise MachineError(
            f"State {u} has an ending whose reward does not tell whether it is a "
            "success, and a task file cannot hold that. Use save_machine."
        )


def _letters(events: type[Enum]) -> dict[str, str]:
    """Return the spelling of each event: its letter if all have one, else its name."""
    names = {event.name: event.name for event in events}
    letters = {event.name: str(event.value) for event in events}
    single = all(len(letter) == 1 and letter.isalpha() for letter in letters.values())
    # A letter that is another event's name would be read back as that event.
    if single and all(names.get(x, name) == name for name, x in letters.items()):
        return letters
    for name in names:
        if name.lower() in ("true", "false"):
            raise MachineError(f"In a task file, {name} is no event. Rename it.")
    return names


def _outcomes(
    edges: list[CheckedEdge], letters: dict[str, str]
) -> dict[tuple[int, str], Formula]:
    """Return when a state's edges lead to each pair of a target and a reward."""
    guards = [
        substitute(edge.formula, lambda name: letters[str(name)]) for edge in edges
    ]
    outcomes: dict[tuple[int, str], list[Formula]] = {}
    for index, edge in enumerate(edges):
        outcome = edge.target, number_text(edge.constant_reward or 0)
        taken = ("and", guards[index], none_of(guards[:index]))
        outcomes.setdefault(outcome, []).append(taken)
    return {outcome: ("or", *ways) for outcome, ways in outcomes.items()}


def _terms(formula: Formula, u: int) -> Iterator[Formula]:
    """Yield "and"s of events and their negations, which together say the formula."""
    pending: list[tuple[Formula, tuple[Formula, ...]]] = [(assume(formula, {}), ())]
    for _ in range(MAX_CASES):
        if not pending:
            return
        rest, settled = pending.pop()
        if rest == TRUE:
            yield ("and", *settled)
        elif rest != FALSE:
            atom = next(atoms(rest))
            pending.append((assume(rest, {atom: False}), (*settled, ("not", atom))))
            pending.append((assume(rest, {atom: True}), (*settled, atom)))
    raise _too_tangled(u)


def _too_tangled(u: int) -> MachineError:
    return MachineError(
        f"State {u}: its guards grow too long when written without brackets, as a "
        "task file needs. Use save_machine."
    )


def _is_task_file(start: str) -> bool:
    return bool(TASK_FILE.match(re.sub(r"#.*", "", start)))

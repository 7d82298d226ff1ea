"""The editor's example traces: a line each, with the total that it ought to earn."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from crm_tutorial.editor.edge_text import locate, numbered_lines
from crm_tutorial.editor.text_box import Note
from crm_tutorial.formats.machine_files import number_text
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END
from crm_tutorial.machine.errors import MachineError
from crm_tutorial.machine.traces import (
    Reading,
    amount_paid,
    names_by_step,
    replay,
    write_trace,
)
from crm_tutorial.views.panels import amount
from crm_tutorial.widgets.base import typed_trace

MAX_STEPS_TOLD = 30


def write_examples(examples: Mapping[Any, float] | Iterable[Any]) -> str:
    """Return `{trace: total}`, or a list of traces, as lines such as `A B = 1`."""
    if isinstance(examples, Mapping):
        return "\n".join(
            f"{write_trace(trace)} = {number_text(total)}"
            for trace, total in examples.items()
        )
    return "\n".join(map(write_trace, examples))


def check_examples(machine: CountingRewardMachine, text: str) -> list[Note]:
    """Replay each line, and say what it earned."""
    return [_check(machine, number, line) for number, line in numbered_lines(text)]


def _check(machine: CountingRewardMachine, number: int, line: str) -> Note:
    trace, states_total, expected = line.partition("=")
    try:
        wanted = float(expected) if states_total else None
    except ValueError:
        return Note(number, "error", "After =, give the total reward as one number.")
    try:
        readings = list(replay(machine, typed_trace(trace)))
        total = sum(amount_paid(reading.edge) for reading in readings)
    except MachineError as error:
        return Note(number, "error", str(locate(error)))
    paid = f"pays {amount(total)}"
    early = len(readings) < len(names_by_step(trace))
    ending = f"ends at step {len(readings)}" if early else ""
    if wanted is None:
        return Note(number, "plain", aside=", ".join(filter(None, (paid, ending))))
    if math.isclose(total, wanted, abs_tol=1e-9):
        return Note(number, "passed", aside=ending)
    verdict = f"It pays {total:.10g}, not {wanted:.10g}."
    return Note(
        number, "error", f"{verdict}\n{_path_taken(machine.u_0, readings)}", paid
    )


def _path_taken(start: int, readings: list[Reading]) -> str:
    """Return the way through the machine, as in `0 —A→ 1 —B→ end`."""
    steps = (
        f" —{write_trace([reading])}→ {'end' if reading.u == END else reading.u}"
        for reading in readings[:MAX_STEPS_TOLD]
    )
    more = " …" if len(readings) > MAX_STEPS_TOLD else ""
    return f"{start}{''.join(steps)}{more}"

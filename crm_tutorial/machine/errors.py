"""What a faulty machine raises."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class Fault(Exception):
    """Something amiss in a machine. `at` lets a reader of text name the line."""

    def __init__(self, message: object = "", at: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.at = at  # a state, and which of its edges, from 0


class MachineError(Fault, ValueError):
    """A machine that cannot be built, or cannot take the step it was asked to."""


class ImpossibleStep(MachineError):
    """A step that no edge matches, or that would take a counter below zero."""


class MachineWarning(Fault, UserWarning):
    """A machine that runs, but probably not as its author meant."""


@contextmanager
def located(where: str = "") -> Iterator[None]:
    """Raise any ValueError as a MachineError that begins by saying where it is."""
    try:
        yield
    except ValueError as error:
        raise MachineError(f"{where}: {error}" if where else str(error)) from None


def place(u: object, guard: object) -> str:
    """Return the words with which a message about one edge begins."""
    return f"State {u}, guard {guard!r:.200}"


def no_edge(u: int, true_atoms: Collection[str | int], counters: int) -> ImpossibleStep:
    """Return the error for events that no edge of a state matches."""
    names = ", ".join(sorted(atom for atom in true_atoms if isinstance(atom, str)))
    case = f"the events {{{names}}}" if names else "a step with no events"
    if counters:
        tests = ("NZ" if index in true_atoms else "Z" for index in range(counters))
        case += f" with counters ({', '.join(tests)})"
    return ImpossibleStep(
        f"State {u} has no edge for {case}. Add one, or end the state's edges with a "
        'default, whose guard is "".'
    )

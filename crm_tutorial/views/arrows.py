"""What a machine's diagram says, whether it is drawn as SVG, DOT or TikZ."""

from typing import NamedTuple

from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, CheckedEdge
from crm_tutorial.views.panels import amount, counter_change
from crm_tutorial.views.picture import BLUE, GREY, INK, RED


class Row(NamedTuple):
    """One edge in an arrow's label: its number, guard, counter change and reward."""

    words: tuple[str, ...]
    colours: tuple[str, ...]
    lit: bool


Arrows = dict[tuple[int, int], list[Row]]  # by source and target


def arrows_of(machine: CountingRewardMachine, taken: CheckedEdge | None) -> Arrows:
    """Give parallel edges one arrow: as separate loops, their labels would overlap."""
    paying = {(e.source, e.target) for e in machine.edges if e.constant_reward != 0}
    arrows: Arrows = {}
    for u in machine.U:
        for number, edge in enumerate(machine.leaving[u], start=1):
            ends, reward, lit = (u, edge.target), edge.constant_reward, edge is taken
            paid = "r = f(…)" if reward is None else f"r = {amount(reward)}"
            words = (
                f"{number}.",
                edge.guard.strip() or "else",
                counter_change(edge.change),
                # Left alone beside several guards, a reward seems to belong to all.
                paid if ends in paying else "",
            )
            gain = reward is not None and reward > 0
            colours = (RED if lit else GREY, INK, BLUE, INK if gain else GREY)
            arrows.setdefault(ends, []).append(Row(words, colours, lit))
    return arrows


def name_of_state(machine: CountingRewardMachine, u: int) -> str:
    """Return the words under a state's number."""
    return str(machine.state_names.get(u, "end" if u == END else ""))

"""Episodes merged into one tree, by their common beginnings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from crm_tutorial.events import as_enum
from crm_tutorial.inference.episodes import Seen, listed, rounded, steps_of
from crm_tutorial.machine.traces import Names, names_by_step, write_trace
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.product import product_of


class Contradiction(ValueError):
    """Two episodes have the same events up to a step, and different results there.

    `episodes` has their two indices, and `step` is counted from 1.
    """

    episodes: tuple[int, int]
    step: int


@dataclass(eq=False, slots=True)
class Node:
    """One step, shared by all the episodes that have been the same so far."""

    parent: Any = None
    events: Names = frozenset()
    reward: float = 0.0
    ends: bool | None = False
    depth: int = 0
    episodes: list[int] = field(default_factory=list)
    # By their events, and then by `(reward, ends)`.
    children: dict[Names, dict[Any, "Node"]] = field(default_factory=dict, repr=False)


class Tree:
    """Episodes with their common beginnings merged. `nodes` has short ones first.

    If some may be set aside, episodes that contradict each other just branch apart.
    """

    def __init__(self, episodes: Iterable[Any], events: Any, set_aside: int) -> None:
        if isinstance(episodes, str | Episode) or not isinstance(episodes, Iterable):
            raise TypeError(
                f"episodes is {episodes!r:.80}. Give a list of episodes, even of one."
            )
        self.root, self.nodes, self.set_aside = Node(), list[Node](), set_aside
        self.rewards: dict[Names, set[float]] = {}  # all that these events ever paid
        self._amounts: dict[float, float] = {}  # one for all that round alike
        self._enums: set[type[Enum]] = set()
        for number, episode in enumerate(episodes):
            if isinstance(episode, Episode) and (product := product_of(episode.env)):
                self._enums.add(product.crm.env_prop_enum)
            node = self.root
            for seen in steps_of(episode, f"episodes[{number}]"):
                node = self._child(node, number, seen)
        self.nodes.sort(key=lambda node: node.depth)
        self.events = self._vocabulary(events)

    def _child(self, parent: Node, number: int, seen: Seen) -> Node:
        self._enums.update(type(e) for e in listed(seen[0]) if isinstance(e, Enum))
        events, ends = names_by_step([seen[0]])[0], seen[2]
        reward = self._amounts.setdefault(rounded(seen[1]), seen[1])
        results = parent.children.setdefault(events, {})
        if (reward, ends) not in results:
            new = Node(parent, events, reward, ends, parent.depth + 1)
            if not self.set_aside:
                for old in results.values():
                    if old.reward != reward or {old.ends, ends} == {True, False}:
                        raise _contradiction(old, new, number)
            results[reward, ends] = new
            self.nodes.append(new)
            self.rewards.setdefault(events, set()).add(reward)
        results[reward, ends].episodes.append(number)
        return results[reward, ends]

    def _vocabulary(self, events: Any) -> type[Enum]:
        """Use the episodes' own Enum, so that the machine fits the same labels."""
        names = frozenset[str]().union(*self.rewards)
        if events is None:
            fitting = [e for e in self._enums if names <= set(e.__members__)]
            events = fitting[0] if len(fitting) == 1 else sorted(names)
        events = as_enum(events)
        if missing := sorted(names.difference(events.__members__)):
            raise ValueError(f"The episodes also have {missing}. Add them to events.")
        return events


def _contradiction(old: Node, new: Node, number: int) -> Contradiction:
    last, node = list[Names](), new
    while node.parent and len(last) < 20:
        last, node = [node.events, *last], node.parent
    endings = {True: " and ends", False: " and goes on", None: ""}
    first, second = (f"pays {n.reward:.13g}{endings[n.ends]}" for n in (old, new))
    earlier = "… " if node.parent else ""
    error = Contradiction(
        f"episodes[{old.episodes[0]}] and episodes[{number}] contradict each other at "
        f"step {new.depth}. Both have the events {earlier}"
        f"{write_trace(last)}, but then the first {first}, and the second {second}. No "
        "machine can do both. Is an event missing from the labels, or is a detector "
        "noisy? With set_aside=1 or more, infer_machine may leave out that many "
        "episodes."
    )
    error.episodes, error.step = (old.episodes[0], number), new.depth
    return error

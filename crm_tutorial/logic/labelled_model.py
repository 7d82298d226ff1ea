"""An environment's model with labels on its steps, and a formula that reads them."""

from collections.abc import Iterable
from enum import EnumType
from functools import cache
from itertools import pairwise

from crm_tutorial.exact.labels import labels_in
from crm_tutorial.exact.model import IMPOSSIBLE, Model
from crm_tutorial.logic.automaton import BROKEN, Automaton, Move
from crm_tutorial.logic.meaning import waits
from crm_tutorial.logic.syntax import check_events, parse
from crm_tutorial.machine.traces import Names
from crm_tutorial.worlds.labelled import LabelledEnv
from crm_tutorial.worlds.product import all_layers, product_of

Outcome = tuple[float, int, Names]


class LabelledModel:
    """`outcomes[state][action]` lists each `(probability, next_state, labels)`.

    `starts` lists the same for the start. Its labels are None if the trace begins
    only with the first action, as a machine's does. `elsewhere` lists labels that
    exist, though this model may not reach them.
    """

    def __init__(
        self,
        env: LabelledEnv,
        model: Model,
        formula: str,
        elsewhere: Iterable[str] = (),
    ) -> None:
        at_start, of_outcomes = labels_in(model, env)
        self.starts = [
            (float(model.start[state]), state, None if env.reads_steps else labels)
            for state, labels in at_start.items()
        ]
        listed = list(
            zip(
                model.probability.tolist(),
                model.next_state.tolist(),
                of_outcomes,
                strict=True,
            )
        )
        self.outcomes: list[list[list[Outcome]]] = [[] for _ in model.states]
        for row, (first, last) in enumerate(pairwise(model.first.tolist())):
            possible = [each for each in listed[first:last] if each[1] != IMPOSSIBLE]
            self.outcomes[row // model.actions].append(possible)
        found = [*(labels for *_, labels in self.starts), *of_outcomes]
        sets = [labels for labels in dict.fromkeys(found) if labels is not None]

        # A shield keeps some labels out of the model, but knows that they exist.
        hidden = [getattr(layer, "known_labels", ()) for layer in all_layers(env)]
        declared = _declared_events(env)
        known = sorted(set[str]().union(*sets, *hidden, declared, elsewhere))
        self.known_labels = known
        tree = parse(formula, seen=known)
        check_events(formula, known)
        # The model shows which labels come together, which keeps the automaton small.
        self.automaton = Automaton(tree, sets)
        self.read = cache(self.automaton.read)
        moves = {move for row in self.automaton.moves.values() for move in row}
        self.is_safety = not waits(tree)[0] or all(
            m.satisfied or m == BROKEN for m in moves
        )

    def begin(self, labels: Names | None) -> Move:
        """Return where the formula stands before the first action."""
        return Move(False, 0) if labels is None else self.read(0, labels)


def _declared_events(env: LabelledEnv) -> list[str]:
    """Return the events that the labelling function has, reachable or not."""
    events = getattr(env.label_fn, "events", None)
    product = product_of(env)
    if product and env.label_fn is product.lf and not isinstance(events, EnumType):
        events = product.crm.env_prop_enum
    return list(events.__members__) if isinstance(events, EnumType) else []

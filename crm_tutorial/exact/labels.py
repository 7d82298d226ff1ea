"""The labels of a model's steps, from which costs and formulas are worked out."""

from typing import Any

import numpy as np

from crm_tutorial.common.arguments import count_actions
from crm_tutorial.events import event_names
from crm_tutorial.exact.explorer import ask_again
from crm_tutorial.exact.model import IMPOSSIBLE, Model
from crm_tutorial.machine.labels import RandomLabels
from crm_tutorial.worlds.labelled import LabelledEnv
from crm_tutorial.worlds.unwrapping import NoModel


def labels_in(model: Model, env: LabelledEnv) -> tuple[dict[int, Any], list[Any]]:
    """Return the labels of each starting state, and of each possible outcome."""
    if isinstance(env.label_fn, RandomLabels):
        return _random_labels(model, env)
    calls: dict[Any, Any] = {}

    def ask(obs: Any, action: int | None, next_obs: Any) -> frozenset[str]:
        return frozenset(env.labels(obs, action, next_obs))

    def labels(state: int, action: int | None, reached: int) -> frozenset[str]:
        if env.reads_steps:
            before, after = ground[state], ground[reached]
            key: Any = before, action, after
            if key not in calls:
                seen = model.ground_observations
                arguments = seen[before], action, seen[after]
                calls[key] = ask, arguments, ask(*arguments)
        elif (key := reached) not in calls:
            arguments = None, None, model.observation(reached)
            calls[key] = ask, arguments, ask(*arguments)
        return calls[key][2]

    ground, actions = model.ground.tolist(), count_actions(env)
    rows = np.repeat(np.arange(len(model.first) - 1), np.diff(model.first))
    steps = np.column_stack([rows // model.actions, rows % actions, model.next_state])
    starts = {s: labels(s, None, s) for s in np.flatnonzero(model.start).tolist()}
    outcomes = [None if s[2] == IMPOSSIBLE else labels(*s) for s in steps.tolist()]
    ask_again(calls.values(), "The labelling function", quiet=frozenset())
    return starts, outcomes


def _random_labels(model: Model, env: LabelledEnv) -> tuple[dict[int, Any], list[Any]]:
    """Return the same for random labels, which are part of each outcome."""
    if not env.shares_draws:
        raise NoModel(
            "Random labels have an exact model only where a machine reads them. "
            "Put them in a CrossProduct, and use LabelledEnv(task, task.lf)."
        )
    outcomes: list[Any] = []
    actions = count_actions(env)
    for row in np.flatnonzero(np.diff(model.first)).tolist():
        by_action = model.ground_outcomes[model.ground[row // model.actions]]
        outcomes += [event_names(each[-1]) for each in by_action[row % actions]]
    for entry in np.flatnonzero(model.next_state == IMPOSSIBLE):
        outcomes[entry] = None
    return dict.fromkeys(np.flatnonzero(model.start).tolist(), frozenset()), outcomes

"""Handing a hierarchical agent's options to its kernel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm_tutorial.agents.tables import QTable
from crm_tutorial.common.observations import checked_state
from crm_tutorial.exact.chains import Matrices
from crm_tutorial.exact.model import IMPOSSIBLE, Model
from crm_tutorial.experiments.results import Learned
from crm_tutorial.experiments.trainer import Trainer, legal_by_row
from crm_tutorial.hierarchy import kernel as option_kernel
from crm_tutorial.hierarchy.kernel import NO_OPTION, Hierarchy, Plan
from crm_tutorial.hierarchy.options import Commitment, OptionPolicy, Options
from crm_tutorial.worlds.episodes import Remembering
from crm_tutorial.worlds.masks import actions_in


class LearnedOptions(NamedTuple):
    """A hierarchical agent's values."""

    options: Options
    controller: Learned
    each: list[Learned]

    def q_table(self) -> QTable:
        """Return the controller's table."""
        return self.controller.q_table()

    def policy(self) -> Callable[[Any], int]:
        """Return the greedy policy, which remembers the active option."""
        tables = [option.layout.table(option.q) for option in self.each]
        greedy = OptionPolicy(self.options, self.q_table(), tables)

        def decide(obs: Any, memory: Commitment | None, action_mask: Any) -> Any:
            state = checked_state(obs, self.controller.layout.size)
            return greedy.decide(state, memory, actions_in(action_mask))

        return Remembering(decide)


class OptionRun:
    """One seed's `Run` and `Plan`."""

    def __init__(self, run: Any, plan: Plan) -> None:
        self.run, self.plan = run, plan
        self.policies, self.tally = run.policies, run.tally


class OptionTrainer(Trainer):
    """Trains copies of an untrained hierarchical agent."""

    def __init__(
        self,
        agent: Any,
        model: Model,
        checkpoints: np.ndarray,
        gamma: float,
    ) -> None:
        self.options = agent.options
        super().__init__(agent, model, checkpoints, gamma)
        self.world_layout, world_row = self.lay_out(
            agent.option_tables[0], np.ones(len(model.states), bool)
        )
        one_option = np.where(legal_by_row(model, world_row), agent.initial_q, -np.inf)
        self.initial_option_q = np.tile(one_option, (len(self.options), 1))
        numbers: dict[Any, int] = {}
        configurations = map(self.options.configuration, model.states)
        self.tree = Hierarchy(
            np.array([numbers.setdefault(c, len(numbers)) for c in configurations]),
            self._offered(),
            world_row.astype(np.int64),
            len(one_option),
            np.where(model.legal, 0.0, -np.inf),
            *self._outcomes(),
        )
        self.judged = Matrices(self._with_slots())
        self.updates_per_step = len(self.options)

    def first_values(self, row: np.ndarray) -> np.ndarray:
        """Return the controller's values to start from."""
        return np.full((row.max() + 1, len(self.options)), self.agent.initial_q)

    def new_run(self, seed: int) -> OptionRun:
        """Return a seed's state before its first step."""
        choices = np.zeros((1, self.tree.offered.shape[1]))
        plan = Plan(
            self.initial_option_q.copy(),
            np.full(2, NO_OPTION),
            np.zeros(2),
            choices,
            np.zeros((1, self.model.actions)),
        )
        return OptionRun(super().new_run(seed), plan)

    def advance(self, run: OptionRun, step: int, last_step: int) -> int:
        """Train a seed for a while, and return the step reached, or CUT."""
        rates = self.rates.through(run.run.place[3])
        return option_kernel.advance(
            self.task, self.tree, run.run, run.plan, rates, step, last_step
        )

    def learned(self, run: OptionRun) -> LearnedOptions:
        """Return what to keep of a seed's run."""
        tables = np.split(run.plan.option_q, len(self.options))
        each = [Learned(q, self.world_layout) for q in tables]
        return LearnedOptions(self.options, Learned(run.run.q, self.layout), each)

    def _offered(self) -> np.ndarray:
        offers = {n: self.options.offered(s) for s, n in self.model.index.items()}
        table = np.full(
            (len(self.model.states), max(map(len, offers.values()))), NO_OPTION
        )
        for state, options in offers.items():
            table[state, : len(options)] = options
        return table

    def _outcomes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        model, seen = self.model, self.model.ground_observations
        first = np.zeros((len(seen), model.actions), np.int64)
        rewards: list[list[float]] = []
        goes_on = []
        for ground, by_action in model.ground_outcomes.items():
            for action, outcomes in enumerate(by_action):
                first[ground, action] = len(rewards)
                for _, after, _, ended, events in outcomes:
                    step = seen[ground], action, seen[after]
                    each = self.options.outcomes(events, step)
                    rewards.append([reward for reward, _ in each])
                    goes_on.append([stays and not ended for _, stays in each])
        return first, np.array(rewards, float), np.array(goes_on)

    def _with_slots(self) -> Model:
        """Return the model whose states are the kernel's nodes.

        An action there is a slot and a move together, and the slot is remembered until
        the configuration changes. So a greedy policy needs no memory of its own.
        """
        model, (size, slots) = self.model, self.tree.offered.shape
        nodes = np.arange(size * (slots + 1))
        copies = model.copies(
            nodes // (slots + 1), np.tile(range(model.actions), slots)
        )
        rows = np.repeat(np.arange(len(copies.first) - 1), np.diff(copies.first))
        state = rows // copies.actions // (slots + 1)
        slot, after = rows % copies.actions // model.actions, copies.next_state
        stays = self.tree.configuration[after] == self.tree.configuration[state]
        reached = after * (slots + 1) + np.where(stays, slot, slots)
        return replace(
            copies,
            next_state=np.where(after == IMPOSSIBLE, IMPOSSIBLE, reached),
            start=copies.start * (nodes % (slots + 1) == slots),
        )

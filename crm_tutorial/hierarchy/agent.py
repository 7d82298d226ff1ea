"""Hierarchical Q-learning: an option for each edge, and a controller to choose them.

Toro Icarte, Klassen, Valenzano and McIlraith call it HRM.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

from crm_tutorial.agents.base import TabularAgent
from crm_tutorial.agents.tables import QTable, make_view
from crm_tutorial.common.observations import State, from_tuple
from crm_tutorial.events import Event
from crm_tutorial.hierarchy.options import Commitment, OptionPolicy, Options
from crm_tutorial.hierarchy.transfer import adopt_options, restore_options
from crm_tutorial.machine.edges import END, Configuration
from crm_tutorial.steps import Experience, join, take_apart
from crm_tutorial.worlds.masks import actions_in
from crm_tutorial.worlds.product import require_product, see_through


class HierarchicalQLearningAgent(TabularAgent):
    """Learns how to take each edge of the machine, and which edge to go for.

    It takes the arguments of `QLearningAgent`, and `env` must be a cross-product.

    options: one for each edge that makes progress, be it only by changing a counter.
    option_tables: each option's Q-values. An option sees only the world. It is paid 1
        for taking its edge, less what the machine charges on the way.
    q_table: the controller's value of starting each option. `view` and `shaping` are
        for the controller, since it alone sees the machine.
    """

    saved_kind = "HierarchicalQLearningAgent"

    def make_tables(self) -> None:
        """Create the options, a table for each, and the controller's table."""
        self.product = require_product(see_through(self.env), "An agent with options")
        machine, see = self.product.crm, make_view(self.env, self.view)
        self.options = Options(machine, self.discount_factor)
        self.q_table = QTable([self.initial_q] * len(self.options), see)
        see_world = make_view(self.env, "ground")
        if callable(self.view):  # it may sort the world into bins, which options need
            see_world = partial(_as_at_start, see, (machine.u_0, machine.c_0))
        row = [self.initial_q] * len(self.actions)
        self.option_tables = [QTable(row, see_world) for _ in self.options]
        self.active: int | None = None  # the option that training follows
        self._commitment: Commitment | None = None  # and the one that get_action does

    def begin_episode(self) -> State:
        """Start an episode with no option active."""
        self.active = self._commitment = None
        self.options.set_discount(self.discount_factor)
        return super().begin_episode()

    def explore_or_exploit(self, state: State) -> int:
        """Start an option if none is active, and let the option choose the action."""
        if self.active is None:
            self.active = self._choose(self.q_table, state, self.options.offered(state))
            self.start, self.earned, self.discount = state, 0.0, 1.0
        allowed = self.legal_actions(state) or self.actions
        return self._choose(self.option_tables[self.active], state, allowed)

    def learn_from_step(self, real: Experience) -> None:
        """Teach the options, and the controller too if the machine has moved on."""
        state, action, _, next_state, terminated = real
        step: Any = self.product.last_step
        self.teach_every_option(state, action, next_state, step.events, step.ended)
        self.earned += self.discount * self.shaper.reward(real)
        self.discount *= self.discount_factor
        configuration = self.options.configuration
        if terminated or configuration(next_state) != configuration(state):
            self._finish_option(next_state, terminated)

    def end_episode(self, state: State) -> None:
        """Finish an option that the time limit has interrupted."""
        super().end_episode(state)
        self._finish_option(state, terminated=False)

    def teach_every_option(
        self,
        state: State,
        action: int,
        next_state: State,
        events: Collection[Event],
        ended: bool,
    ) -> None:
        """Let each option learn from a step, as if it had been the active one."""
        allowed = None if ended else self._legal_in_world(state, next_state)
        outcomes = self.options.outcomes(events, self._step(state, action, next_state))
        for table, (reward, goes_on) in zip(self.option_tables, outcomes, strict=True):
            future = table.best(next_state, allowed) if goes_on and not ended else 0.0
            target = reward + self.discount_factor * future
            q = table.values_at(state)
            q[action] += self.learning_rate * (target - q[action])

    def teach_controller(
        self,
        start: State,
        option: int,
        earned: float,
        discount: float,
        end: State,
        terminated: bool,
    ) -> None:
        """Learn from a whole option. After k steps, `discount` is gamma to the k."""
        future = (
            0.0 if terminated else self.q_table.best(end, self.options.offered(end))
        )
        target = earned + discount * future
        q = self.q_table.values_at(start)
        q[option] += self.learning_rate * (target - q[option])

    def _choose(self, table: QTable, state: State, choices: Sequence[int]) -> int:
        if self.rng.random() >= self.epsilon:
            choices = table.best_actions(state, choices)
        return self.rng.choice(choices)

    def _finish_option(self, end: State, terminated: bool) -> None:
        if self.active is not None:
            self.teach_controller(
                self.start, self.active, self.earned, self.discount, end, terminated
            )
            self.active = None

    def _legal_in_world(self, state: State, next_state: State) -> list[int] | None:
        """Return the legal actions after a step, even one that ended the task."""
        ground, u, _ = take_apart(next_state, self.options.counters)
        if u == END:
            next_state = join(ground, *self.options.configuration(state))
        return self.legal_after_step(next_state)

    def _step(self, state: State, action: int, next_state: State) -> tuple[Any, ...]:
        """Return the arguments of a reward function, if the machine has one."""
        if not self.options.has_reward_functions:
            return ()
        space = self.product.ground_env.observation_space
        return from_tuple(state, space), action, from_tuple(next_state, space)

    def _keys_met(self) -> Iterable[State]:
        return self.option_tables[0]

    @property
    def greedy(self) -> OptionPolicy:
        """The greedy policy over states, which shares this agent's tables."""
        return OptionPolicy(self.options, self.q_table, self.option_tables)

    def decide_with_memory(
        self, obs: Any, memory: Commitment | None = None, action_mask: Any = None
    ) -> tuple[int, Commitment]:
        """Return the greedy action, and the active option, to pass in next time."""
        state = self._state_of(obs)
        allowed = actions_in(action_mask) or self.legal_actions(state)
        return self.greedy.decide(state, memory, allowed)

    def get_action(self, obs: Any, action_mask: Any = None) -> int:
        """Return the greedy action of the active option.

        An option stays active from call to call, until the machine moves on or the
        agent's environment is reset.
        """
        if getattr(self.product, "steps", None) == 0:
            self._commitment = None
        action, self._commitment = self.decide_with_memory(
            obs, self._commitment, action_mask
        )
        return action

    def q_values(self, obs: Any) -> list[float]:
        """Return the actions' Q-values, for the option that it would start at `obs`."""
        state = self._state_of(obs)
        table = self.option_tables[self.greedy.commitment(state).option]
        return list(table[table.see(state)])

    def adopt_options(self, *teachers: "HierarchicalQLearningAgent") -> list[str]:
        """Copy what other agents' options have learned of the same world.

        Each option takes from one that sets the same subtask, or failing that, from one
        with the same guard. Returns the names of the options that found one.
        """
        return adopt_options(self, teachers)

    def value_layers(self, layers: list[Any]) -> tuple[list[Any], Any]:
        """Tell the training viewer what to draw: a grid for each option on offer."""
        from crm_tutorial.hierarchy.views import offered_layers

        return offered_layers(self, layers)

    def make_trainer(self, *arguments: Any) -> Any:
        """Return what `train_many` runs in place of this class's own methods."""
        from crm_tutorial.hierarchy.trainer import OptionTrainer  # it loads numba

        return OptionTrainer(self, *arguments)

    def to_saved(self) -> dict[str, Any]:
        """Return the agent as plain data, with each option's table."""
        return super().to_saved() | {
            "options": [option.name for option in self.options],
            "option_tables": [list(table.items()) for table in self.option_tables],
        }

    def from_saved(self, saved: dict[str, Any]) -> None:
        """Take back, into a new agent, what `to_saved` gave."""
        super().from_saved(saved)
        restore_options(self, saved)


def _as_at_start(
    see: Callable[[State], State], start: Configuration, state: State
) -> State:
    ground = take_apart(state, len(start[1]))[0]
    return see(join(ground, *start))

"""Tabular Q-learning, plain and with counterfactual experience."""

from collections.abc import Sequence

from crm_tutorial.agents.base import TabularAgent
from crm_tutorial.common.observations import State
from crm_tutorial.steps import Experience
from crm_tutorial.worlds.product import product_of, see_through


class QLearningAgent(TabularAgent):
    """Learns a table of Q-values, one row per observation, by trial and error.

    epsilon: how often to explore with a random action.
    learning_rate: how far each update moves a Q-value towards its target. This and
        `epsilon` may be functions of the episode's number, counted from 0.
    discount_factor: what a reward is worth if it comes one step later.
    seed: seeds the agent and the environment.
    initial_q: the value of whatever has not been tried.
    view: what the agent sees. "full" is everything, "ground" leaves out the machine,
        and "zero_test" keeps only whether each counter is zero. It may also be your
        own function of the observation, such as one that rounds it.
    shaping: True to learn from rewards shaped by `machine_potential`, or your own
        table `{(u, *c): potential}`. Reported returns never include shaping.
    """

    saved_kind = "QLearningAgent"

    def explore_or_exploit(self, state: State) -> int:
        """Choose any action with probability epsilon, and otherwise one of the best."""
        allowed = self.legal_actions(state)
        if self.rng.random() < self.epsilon:
            choices = allowed or self.actions
        else:
            choices = self.q_table.best_actions(state, allowed)
        return self.rng.choice(choices) if len(choices) > 1 else choices[0]

    def learn_from_step(self, real: Experience) -> None:
        """Make one update for each piece of experience that a real step gives."""
        experience = self.shape(self.experience(real))
        for state, action, reward, next_state, terminated in experience:
            allowed = None if terminated else self.legal_after_step(next_state)
            self.update(state, action, reward, next_state, terminated, allowed)

    def experience(self, real: Experience) -> list[Experience]:
        """Return what there is to learn from one step: here, just that step."""
        return [real]

    def update(
        self,
        state: State,
        action: int,
        reward: float,
        next_state: State,
        terminated: bool,
        allowed: Sequence[int] | None = None,
    ) -> None:
        """Move one Q-value towards its target. `allowed` lists the next actions."""
        future = 0.0 if terminated else self.q_table.best(next_state, allowed)
        target = reward + self.discount_factor * future
        q = self.q_table.values_at(state)
        q[action] += self.learning_rate * (target - q[action])


class CounterfactualQLearningAgent(QLearningAgent):
    """Q-learning that replays each step in every configuration of the machine.

    It takes the same arguments as `QLearningAgent`; `env` must be a cross-product.
    """

    saved_kind = "CounterfactualQLearningAgent"
    counterfactual = True

    def make_tables(self) -> None:
        """Create the Q-table, if there is a machine whose steps can be replayed."""
        product = product_of(see_through(self.env))
        if product is None:
            raise TypeError(
                "Counterfactual experience comes from a machine, so env must be a "
                "CrossProduct. For any other environment, use QLearningAgent."
            )
        self.product = product
        super().make_tables()

    def experience(self, real: Experience) -> list[Experience]:
        """Return the real step, and the same step in the other configurations."""
        # The cross-product has kept the step's events, which `real` leaves out.
        return self.product.counterfactual_experience()

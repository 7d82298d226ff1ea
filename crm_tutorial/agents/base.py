"""Base class of tabular agents: their settings, greedy policy and saved form."""

import math
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, Self

from crm_tutorial.agents import saving
from crm_tutorial.agents.loop import Agent
from crm_tutorial.agents.shaping import Shaper, Shaping
from crm_tutorial.agents.tables import QTable, View, make_view
from crm_tutorial.common.arguments import (
    check_probability,
    count_actions,
    space_of,
    warn_caller,
)
from crm_tutorial.common.files import FilePath
from crm_tutorial.common.observations import State, as_tuple, checked_state, size_of
from crm_tutorial.steps import Experience
from crm_tutorial.worlds.masks import (
    actions_in,
    legal_actions,
    needs_info_for_masks,
    states_masks,
)
from crm_tutorial.worlds.unwrapping import Env

Rate = float | Callable[[int], float]

RATES = ("epsilon", "learning_rate")
STEPS_BEFORE_JUDGING = 30  # whether states recur


def _read_only(name: str) -> Any:
    """Return a property for a setting that is built into an agent's table."""

    def refuse(agent: Any, value: Any) -> None:
        raise AttributeError(
            f"{name} is built into the agent's table, so it cannot be changed. Make a "
            f"new agent with {name}=."
        )

    return property(attrgetter(f"_{name}"), refuse)


class TabularAgent(Agent):
    """Base class of tabular agents. `QLearningAgent` explains the arguments."""

    saved_kind: str  # the library's class that can load this one's files
    counterfactual = False
    view, initial_q = _read_only("view"), _read_only("initial_q")

    def __init__(
        self,
        env: Env,
        epsilon: Rate = 0.1,
        learning_rate: Rate = 0.1,
        discount_factor: float = 0.99,
        seed: int | None = None,
        *,
        initial_q: float = 0.0,
        view: View = "full",
        shaping: Shaping = False,
    ) -> None:
        super().__init__(env, seed)
        self.actions = range(count_actions(env))
        if not math.isfinite(initial_q):
            raise ValueError(f"initial_q is {initial_q!r}. Give a finite number.")
        self._view, self._initial_q, self._shaping = view, float(initial_q), shaping
        self.schedules: dict[str, Any] = {}  # by rate; None if lost in saving
        self.epsilon, self.learning_rate = epsilon, learning_rate
        self.discount_factor = discount_factor
        self.masks: dict[State, list[int] | None] = {}  # the legal actions, where known
        self._states_masks = states_masks(env)
        self._latest_mask: list[int] | None = None
        self._recurrence_judged = False
        self.make_tables()

    def make_tables(self) -> None:
        """Create the empty tables that this kind of agent fills."""
        row = [self.initial_q] * len(self.actions)
        self.q_table = QTable(row, make_view(self.env, self.view))

    @property
    def epsilon(self) -> float:
        """The chance of exploring in this episode. Set a number or a schedule."""
        return self._epsilon

    @epsilon.setter
    def epsilon(self, rate: Rate) -> None:
        self._epsilon = self._set_rate("epsilon", rate)

    @property
    def learning_rate(self) -> float:
        """The size of an update in this episode. Set a number or a schedule."""
        return self._learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: Rate) -> None:
        self._learning_rate = self._set_rate("learning_rate", rate)

    @property
    def discount_factor(self) -> float:
        """What a reward is worth one step later. Shaping follows a new value."""
        return self._discount_factor

    @discount_factor.setter
    def discount_factor(self, gamma: float) -> None:
        self._discount_factor = check_probability("discount_factor", gamma)
        self.shaping = self._shaping

    @property
    def shaping(self) -> Shaping:
        """False, True or a table of potentials."""
        return self._shaping

    @shaping.setter
    def shaping(self, shaping: Shaping) -> None:
        self.shaper = Shaper(self.env, shaping, self.discount_factor)
        self._shaping = shaping

    def _set_rate(self, name: str, rate: Rate) -> float:
        value = rate_at(name, rate, len(self.returns))
        if callable(rate):
            self.schedules[name] = rate
        else:
            self.schedules.pop(name, None)
        return value

    def follow_schedules(self, episode: int) -> None:
        """Set each rate that is a function to its value in an episode."""
        for name, schedule in self.schedules.items():
            if schedule is None:
                raise ValueError(
                    f"{name} was a function when this agent was saved. To train on, "
                    f"pass it to load again, as {name}=, or set agent.{name}."
                )
            setattr(self, f"_{name}", rate_at(name, schedule, episode))

    def begin_episode(self) -> State:
        """Set this episode's rates, reset the environment, and return its state."""
        self.follow_schedules(len(self.returns))
        return super().begin_episode()

    def observe(self, obs: Any, info: dict[str, Any]) -> State:
        """Return an observation as a state, and note which actions are legal there."""
        state = as_tuple(obs)
        if "action_mask" in info:
            self._latest_mask = self.masks[state] = legal_actions(self.env, state, info)
        else:
            self._latest_mask = None
        return state

    def legal_actions(self, state: State) -> list[int] | None:
        """Return a running state's legal actions, or None if it knows of no limit."""
        if self._states_masks and state not in self.masks:
            self.masks[state] = legal_actions(self.env, state, info={})
        return self.masks.get(state)

    def legal_after_step(self, next_state: State) -> list[int] | None:
        """Return the legal actions after the latest step, real or imagined."""
        if self._states_masks:
            return self.legal_actions(next_state)
        return self._latest_mask  # an imagined step ends at the same ground state

    def shape(self, experience: list[Experience]) -> list[Experience]:
        """Return some experience with shaped rewards, if the agent has `shaping`."""
        if not self.shaper.table:
            return experience
        return [(e[0], e[1], self.shaper.reward(e), e[3], e[4]) for e in experience]

    def q_values(self, obs: Any) -> list[float]:
        """Return a copy of the Q-value of each action at an observation."""
        return list(self.q_table[self.q_table.see(self._state_of(obs))])

    def get_action(self, obs: Any, action_mask: Any = None) -> int:
        """Return the greedy action, the lowest-numbered if several tie.

        It keeps to `action_mask`, or else to what it knows to be legal here.
        """
        values = self.q_values(obs)
        allowed = actions_in(action_mask) or self.legal_actions(as_tuple(obs))
        return max(allowed or self.actions, key=values.__getitem__)

    def _state_of(self, obs: Any) -> State:
        return checked_state(obs, size_of(space_of(self.env, "observation")))

    def _keys_met(self) -> Iterable[State]:
        return self.q_table

    def end_episode(self, state: State) -> None:
        """Warn, once, if observations are real numbers that never come back."""
        if self._recurrence_judged or self.steps < STEPS_BEFORE_JUDGING:
            return
        self._recurrence_judged = True
        # Counterfactual rows differ only in whole numbers, so those are left out.
        fractions = {
            tuple(n for n in key if isinstance(n, float) and not n.is_integer())
            for key in self._keys_met()
        }
        unrounded = any(
            abs(n - round(n, 3)) > 1e-6 for numbers in fractions for n in numbers
        )
        if unrounded and len(fractions) > 0.9 * self.steps:
            warn_caller(
                f"In {self.steps:,} steps, the agent has met almost no observation "
                "twice, so its table cannot learn. Sort the observations into bins, as "
                "in view=lambda obs: obs.round(1), or use crm_tutorial.deep."
            )

    def save(self, path: FilePath) -> None:
        """Write the agent to a JSON file. Only an earlier save is ever replaced."""
        saving.write(path, self.saved_kind, self.env, self.to_saved())

    @classmethod
    def load(cls, path: FilePath, env: Env, **functions: Any) -> Self:
        """Read a saved agent, ready to act or learn on in the same environment.

        A file holds no code. If `view`, `epsilon` or `learning_rate` was a function,
        pass it again by that name.
        """
        saved = saving.read(path, cls.saved_kind, env)
        agent = cls(env, **saving.settings_of(saved, functions))
        agent.from_saved(saved)
        agent.schedules |= dict.fromkeys(set(saved["functions"]) - set(functions))
        return agent

    def to_saved(self) -> dict[str, Any]:
        """Return all that the agent needs to go on, as plain data."""
        names = (*RATES, "discount_factor", "initial_q", "view")
        settings = {name: getattr(self, name) for name in names}
        functions = list(self.schedules)
        if callable(self.view):
            functions.append("view")
            del settings["view"]
        return {
            "settings": settings,
            "functions": functions,
            "potentials": list(self.shaper.table.items()),
            "q_table": list(self.q_table.items()),
            "allowed": list(self.masks.items()),
            "returns": self.returns,
            "steps": self.steps,
            "rng": self.rng.getstate(),
        }

    def from_saved(self, saved: dict[str, Any]) -> None:
        """Take back, into a new agent, what `to_saved` gave."""
        self.q_table.restore(saved["q_table"])
        self.returns, self.steps = saved["returns"], saved["steps"]
        self.rng = saving.rng_of(saved)
        # The masks that it met belong to its environment then, which may have had a
        # shield. They are kept only where nothing but `info` could give them again.
        if saved["allowed"] and needs_info_for_masks(self.env):
            self.masks.update((tuple(state), row) for state, row in saved["allowed"])


def rate_at(name: str, rate: Rate, episode: int) -> float:
    """Return a setting's value in an episode, be it a number or a function."""
    if not callable(rate):
        return check_probability(name, rate)
    try:
        return check_probability(f"{name}({episode})", rate(episode))
    except ZeroDivisionError:
        raise ValueError(
            f"{name}({episode}) divides by zero. Episodes count from 0, so write "
            "1 / (episode + 1)."
        ) from None

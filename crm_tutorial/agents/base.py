"""Base classes of agents: the one training loop, and what all tabular agents share."""

import math
import random
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from crm_tutorial.agents import saving
from crm_tutorial.agents.shaping import Shaper, Shaping
from crm_tutorial.agents.tables import QTable, View, make_view
from crm_tutorial.common.arguments import (
    check_probability,
    check_whole,
    count_actions,
    space_of,
    warn_caller,
)
from crm_tutorial.common.files import FilePath
from crm_tutorial.common.observations import State, as_tuple, checked_state, size_of
from crm_tutorial.progress import progress_bar
from crm_tutorial.steps import Experience
from crm_tutorial.worlds.masks import (
    actions_in,
    legal_actions,
    needs_info_for_masks,
    states_masks,
)
from crm_tutorial.worlds.product import time_limit
from crm_tutorial.worlds.unwrapping import Env, reset_world

LONGEST_EPISODE = 1_000_000  # where there is neither a time limit nor a step budget
RATES = ("epsilon", "learning_rate")
STEPS_BEFORE_JUDGING = 30  # whether states recur

Rate = float | Callable[[int], float]


class Agent:
    """Base class of agents that learn one step at a time.

    A subclass says how to `observe`, `explore_or_exploit` and `learn_from_step`.
    """

    def __init__(self, env: Env, seed: int | None) -> None:
        self.env = env
        self.rng = random.Random(None if seed is None else int(seed))
        self.returns: list[float] = []  # of every finished episode so far
        self.steps = 0  # taken in the environment so far
        self.step_limit = math.inf

    def learn(
        self,
        total_episodes: int | None = None,
        progress: bool = True,
        *,
        total_steps: int | None = None,
    ) -> np.ndarray:
        """Train for some more episodes or steps, and return each episode's return.

        `total_steps` can cut the last episode short. That one has no return, and the
        next call starts a new episode. An interrupt keeps all that was learned.
        """
        if (total_episodes is None) == (total_steps is None):
            raise TypeError(
                "Give either total_episodes or total_steps, as in learn(100)."
            )
        first = len(self.returns)
        try:
            if total_steps is None:
                self._learn_episodes(total_episodes, progress)
            else:
                self._learn_steps(total_steps, progress)
        finally:
            self.step_limit = math.inf
        return np.array(self.returns[first:])

    def train_one_episode(self) -> float | None:
        """Play one episode, learning from every step, and return its total reward."""
        state, total = self.begin_episode(), 0.0
        while self.steps < self.step_limit:
            action = self.explore_or_exploit(state)
            obs, reward, terminated, truncated, info = self.env.step(action)
            next_state, reward = self.observe(obs, info), float(reward)
            self.learn_from_step((state, action, reward, next_state, terminated))
            state, total = next_state, total + reward
            self.steps += 1
            if terminated or truncated:
                self.end_episode(state)
                return total
        return None  # the steps ran out first

    def begin_episode(self) -> State:
        """Reset the environment, and return the first state."""
        return self.observe(*reset_world(self.env, self.rng.getrandbits(32)))

    def observe(self, obs: Any, info: dict[str, Any]) -> State:
        """Return an observation as a state."""
        raise NotImplementedError

    def explore_or_exploit(self, state: State) -> int:
        """Choose the action to take while training."""
        raise NotImplementedError

    def learn_from_step(self, real: Experience) -> None:
        """Learn from the step that was just taken."""
        raise NotImplementedError

    def end_episode(self, state: State) -> None:
        """Do whatever waits for the end of an episode."""

    def _learn_episodes(self, count: Any, progress: bool) -> None:
        count = check_whole("total_episodes", count, 0, 10**12)
        longest = LONGEST_EPISODE if time_limit(self.env) == math.inf else math.inf
        with progress_bar(count, "episode", progress) as bar:
            for _ in range(count):
                self.step_limit = self.steps + longest
                total = self.train_one_episode()
                if total is None:
                    raise TypeError(
                        f"{type(self.env.unwrapped).__name__} has run for {longest:,} "
                        "steps, so it probably never ends an episode. Join it to a "
                        "machine in a CrossProduct, wrap it in gymnasium.wrappers."
                        "TimeLimit, or give learn a number of total_steps."
                    )
                self.returns.append(total)
                bar.update()

    def _learn_steps(self, count: Any, progress: bool) -> None:
        first, count = self.steps, check_whole("total_steps", count, 0, 10**12)
        self.step_limit = first + count
        with progress_bar(count, "step", progress) as bar:
            while self.steps < self.step_limit:
                total = self.train_one_episode()
                if total is not None:
                    self.returns.append(total)
                bar.update(self.steps - first - bar.n)


class TabularAgent(Agent):
    """Base class of tabular agents. `QLearningAgent` explains the arguments."""

    saved_kind: str  # the library's class that can load this one's files
    counterfactual = False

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

    @property
    def view(self) -> View:
        """What the agent sees. It keys the table, so it cannot be changed."""
        return self._view

    @view.setter
    def view(self, view: View) -> None:
        raise _fixed("view")

    @property
    def initial_q(self) -> float:
        """The value of whatever has not been tried. It cannot be changed."""
        return self._initial_q

    @initial_q.setter
    def initial_q(self, value: float) -> None:
        raise _fixed("initial_q")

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
        agent.follow_schedules(max(len(agent.returns) - 1, 0))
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
            "potentials_from_machine": isinstance(self.shaping, bool | np.bool_),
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


def _fixed(name: str) -> AttributeError:
    return AttributeError(
        f"{name} is built into the agent's table, so it cannot be changed. Make a new "
        f"agent with {name}=."
    )

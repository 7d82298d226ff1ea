"""Building a model, by a search of all that an environment can reach."""

import gc
import itertools
import operator
import random
from array import array
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from crm_tutorial.common.arguments import check_whole, count_actions, space_of
from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.events import event_set
from crm_tutorial.exact.model import IMPOSSIBLE, MAX_STATES, Model, TooLarge
from crm_tutorial.machine.edges import END, as_written, checked_counters, checked_reward
from crm_tutorial.machine.errors import ImpossibleStep
from crm_tutorial.machine.labels import RandomLabels
from crm_tutorial.worlds.features import check_played_as_listed, dynamics_of
from crm_tutorial.worlds.masks import legal_actions, needs_info_for_masks, states_masks
from crm_tutorial.worlds.product import all_layers, product_of, see_through, world_of
from crm_tutorial.worlds.unwrapping import Env, NoModel

MAX_CALLS = 20_000  # with no event, that are kept to be asked again
REPEATS = 1_500  # of each kind of call, to see that its answer stays the same
MAX_READINGS = 1_000  # of one saturated configuration

# (probability, next ground state, the world's reward, ended, events)
Labelled = tuple[float, int, float, bool, frozenset[Any]]
Labellings = list[tuple[float, frozenset[Any]]]
NO_EVENTS: Labellings = [(1.0, frozenset())]  # most steps have none, and share this
Call = tuple[Callable[..., Any], tuple[Any, ...], Any]  # function, arguments, answer


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Python would search the millions of new tuples for cycles, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_garbage_collection()
def build_model(
    env: Env,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
    counterfactual: bool = False,
    saturate: bool = False,
) -> Model:
    """Explore a cross-product, or a plain world, and return it as a `Model`.

    An episode is cut where a counter passes both `max_count` and its starting value.
    With `counterfactual`, imagined configurations are included, reachable or not.
    `Explorer` explains `saturate`.
    """
    explorer = Explorer(env, max_count, max_states, saturate)
    check_played_as_listed(explorer.dynamics.layer)
    _check_no_mask_in_info(env)
    explorer.explore(counterfactual)
    if explorer.product:
        ask_again(explorer.label_calls, "The labelling function", quiet=NO_EVENTS)
        ask_again(explorer.reward_calls, "A reward function", quiet=0)
    return explorer.model()


def reachable_states(env: Env, count: int = 0) -> list[State]:
    """List the running states, with counters up to `count` or the default bound."""
    explorer = Explorer(env, max(count, default_bound(env)))
    explorer.explore()
    return list(explorer.model().index)


def default_bound(env: Env) -> int:
    """Return a `max_count` with room for the machine's start and its largest jump."""
    product = product_of(env)
    if product is None:
        return 0
    crm = product.crm
    jump = max([1, *(change for edge in crm.edges for change in edge.change)])
    room = {1: 50, 2: 15}.get(len(crm.c_0), 5)  # each counter multiplies the states
    return max(crm.c_0, default=0) + jump - 1 + room


class Explorer:
    """A breadth-first search over (ground state, machine configuration, ended).

    With `saturate`, nothing is cut. A counter stops at `max_count`, which then means
    "that many or more". An edge that lowers such a counter may have several results,
    so the model has a copy of the actions for each count that makes a difference.
    """

    def __init__(
        self,
        env: Env,
        max_count: int | None,
        max_states: int = MAX_STATES,
        saturate: bool = False,
    ) -> None:
        self.product: Any = product_of(env)
        if self.product:
            see_through(env)
        self.lf: Any = self.product and self.product.lf
        self.env, self.world = env, world_of(env)
        self.space = space_of(self.world, "observation")
        self.dynamics, self.actions = dynamics_of(self.world), count_actions(env)
        self.has_masks = states_masks(env)
        max_count = default_bound(env) if max_count is None else max_count
        self.max_count = check_whole("max_count", max_count, 0, 2**53)
        self.max_states, self.saturate = max_states, saturate
        crm = self.product and self.product.crm
        self.first_configuration = (crm.u_0, *crm.c_0) if crm else ()
        self.bounds = [max(max_count, n) for n in self.first_configuration[1:]]
        self.excesses = self._excesses() if saturate and crm else [()]

        self.ground_numbers: dict[Any, int] = {}
        self.grounds: list[State] = []
        self.observations: list[Any] = []  # the same, as the world gives them
        self.ground_outcomes: dict[int, list[list[Labelled]]] = {}
        self.machine_steps: dict[Any, tuple[State, bool, Any]] = {}
        self.label_calls: list[Call] = []
        self.reward_calls: list[Call] = []
        self.numbers: dict[tuple[int, State, bool], int] = {}
        self.found: list[tuple[int, State, bool]] = []
        self.starts: list[tuple[float, int]] = []
        self.legal: list[bool] = []
        self.first, self.next_state = array("q", [0]), array("q")
        self.probability, self.reward = array("d"), array("d")

    def explore(self, counterfactual: bool = False) -> None:
        """List the outcomes of each state that can be reached, or be imagined."""
        for p, obs in self.dynamics.starts:
            if p > 0:
                start = self.number(self.ground(obs), self.first_configuration, False)
                self.starts.append((p, start))
        _check_total(sum(p for p, _ in self.starts), "starts()")
        for state in self.found:  # the list grows as it is read
            self.expand(*state, real=not self.saturate)
        if counterfactual:
            explored = len(self.found)
            self.imagine()
            for state in itertools.islice(self.found, explored, None):
                self.expand(*state, real=False)

    def imagine(self) -> None:
        """Pair each running ground state with each sampled configuration."""
        for u, c in self.product.imagined_configurations():
            configuration = (u, *checked_counters(c, self.product.crm.c_0))
            if self.is_cut(configuration):
                raise ValueError(
                    f"The machine samples a count above max_count = {self.max_count}. "
                    "Raise max_count."
                )
            for ground in self.ground_outcomes:
                self.number(ground, configuration, False)

    def expand(self, ground: int, configuration: State, over: bool, real: bool) -> None:
        """Add a state's rows to the table: for each action, its outcomes."""
        if over or self.is_cut(configuration):
            rows = self.actions * len(self.excesses)
            self.first.extend([len(self.reward)] * rows)
            self.legal.extend([True] * rows)
            return
        allowed = self.allowed(self.env, self.grounds[ground] + configuration)
        for reading in self.readings(configuration):
            for action, outcomes in enumerate(self.outcomes(ground)):
                is_legal = action in allowed
                for outcome in outcomes:
                    next_state, reward = IMPOSSIBLE, 0.0
                    if is_legal:
                        try:
                            next_state, reward = self.step(
                                ground, reading, action, outcome
                            )
                        except ImpossibleStep:
                            if real:
                                raise
                    self.probability.append(outcome[0])
                    self.next_state.append(next_state)
                    self.reward.append(reward)
                self.legal.append(is_legal)
                self.first.append(len(self.reward))

    def step(
        self, ground: int, configuration: State, action: int, outcome: Labelled
    ) -> tuple[int, float]:
        """Let the machine read one outcome. Return the next state and the reward."""
        _, after, world_reward, ended, events = outcome
        if not configuration:
            return self.number(after, (), ended), world_reward
        result = self.machine_steps.get((configuration, events))
        if result is None:
            u, c, reward_fn = self.product.crm.transition(
                configuration[0], configuration[1:], events
            )
            counts = map(min, c, self.bounds) if self.saturate else c
            result = (u, *counts), u == END, as_written(reward_fn)
            self.machine_steps[configuration, events] = result
        reached, done, reward = result
        if callable(reward):
            arguments = self.observations[ground], action, self.observations[after]
            paid = checked_reward(reward(*arguments), configuration[0])
            self.reward_calls.append((reward, arguments, paid))
            reward = paid
        return self.number(after, reached, ended or done), reward

    def outcomes(self, ground: int) -> list[list[Labelled]]:
        """Ask the world and the labelling function about a ground state, once."""
        if ground not in self.ground_outcomes:
            allowed = self.allowed(self.world, self.grounds[ground])
            self.ground_outcomes[ground] = [
                self.label(ground, action) if action in allowed else []
                for action in range(self.actions)
            ]
        return self.ground_outcomes[ground]

    def label(self, ground: int, action: int) -> list[Labelled]:
        """Return the outcomes of one action in the world, each with its events."""
        obs, labelled, total = self.observations[ground], [], 0.0
        for p, next_obs, reward, ended in self.dynamics.outcomes(obs, action):
            if p > 0:
                after = self.ground(next_obs)
                step = obs, action, self.observations[after]
                labellings = self.labellings(*step)
                for q, events in labellings:
                    labelled.append((p * q, after, reward, bool(ended), events))
                if labellings is not NO_EVENTS or len(self.label_calls) < MAX_CALLS:
                    self.label_calls.append((self.labellings, step, labellings))
                total += p
        if abs(total - 1) > 1e-9:
            _check_total(total, f"action {action} at {self.grounds[ground]}")
        return labelled

    def labellings(self, obs: Any, action: int, next_obs: Any) -> Labellings:
        """Return each `(probability, events)` of a step. A plain world has none."""
        if isinstance(self.lf, RandomLabels):
            return self.lf.outcomes(obs, action, next_obs)
        events = self.product and event_set(self.lf(obs, action, next_obs))
        return [(1.0, events)] if events else NO_EVENTS

    def allowed(self, env: Env, state: State) -> Any:
        """Return the legal actions. A model has no `info` to find a mask in."""
        legal = legal_actions(env, state, info={}) if self.has_masks else None
        return legal or range(self.actions)

    def ground(self, obs: Any) -> int:
        """Return the number of a ground state, adding it if it is new."""
        try:
            return self.ground_numbers[obs]  # most are flat tuples, and not new
        except (KeyError, TypeError):
            state = as_tuple(obs)
        if state not in self.ground_numbers:
            self.ground_numbers[state] = len(self.grounds)
            self.grounds.append(state)
            space = self.space
            self.observations.append(np.array(obs, space.dtype) if space.shape else obs)
        return self.ground_numbers[state]

    def number(self, ground: int, configuration: State, over: bool) -> int:
        """Return the number of a state, adding it if it is new."""
        key = ground, configuration, over
        number = self.numbers.get(key)
        if number is None:
            if len(self.found) >= self.max_states:
                cure = "Use a smaller world, or raise max_states."
                if self.bounds:
                    cure = f"Lower max_count (now {self.max_count}), {cure.lower()}"
                raise TooLarge(f"The model has over {self.max_states:,} states. {cure}")
            number = self.numbers[key] = len(self.found)
            self.found.append(key)
        return number

    def is_cut(self, configuration: State) -> bool:
        """Say whether a counter is past its bound."""
        return any(map(operator.gt, configuration[1:], self.bounds))

    def readings(self, configuration: State) -> list[State]:
        """Return what a configuration may stand for: itself, unless it is saturated."""
        if not (self.saturate and configuration):
            return [configuration]
        u, *c = configuration
        full = np.equal(c, self.bounds)
        return [(u, *(c + full * excess).tolist()) for excess in self.excesses]

    def _excesses(self) -> list[Any]:
        """Return the amounts over the bounds that one edge could take away again."""
        changes = np.array([edge.change for edge in self.product.crm.edges], int)
        amounts = [range(max(-least, 0) + 1) for least in changes.min(axis=0).tolist()]
        excesses = list(itertools.islice(itertools.product(*amounts), MAX_READINGS))
        if len(excesses) == MAX_READINGS:
            raise TooLarge(
                "This machine's edges lower its counters in too many ways to follow "
                "every count. Use fewer counters or smaller changes, or give max_count."
            )
        return [np.array(excess, int) for excess in excesses]

    def model(self) -> Model:
        """Return what has been explored, as arrays."""
        if not np.isfinite(self.reward).all():
            raise ValueError("The world lists a reward that is not a finite number.")
        states = [self.grounds[ground] + rest for ground, rest, _ in self.found]
        ground = np.array([ground for ground, _, _ in self.found])
        cut = np.array([not over and self.is_cut(c) for _, c, over in self.found])
        ended = cut | np.array([over for _, _, over in self.found])
        start = np.zeros(len(states))
        for p, state in self.starts:
            start[state] += p
        product, observations = self.product, self.observations

        def observation(state: int) -> Any:
            if product:
                return np.array(states[state], product.observation_space.dtype)
            return observations[ground[state]]

        return Model(
            states,
            observation,
            ground,
            observations,
            self.ground_outcomes,
            ended,
            cut,
            start,
            self.actions * len(self.excesses),
            np.reshape(self.legal, (len(states), -1)),
            np.array(self.first),
            np.array(self.probability),
            np.array(self.next_state),
            np.array(self.reward),
            {states[state]: state for state in np.flatnonzero(~ended).tolist()},
            self.max_count,
        )


def _check_no_mask_in_info(env: Env) -> None:
    methods = [m for layer in all_layers(env) for m in (layer.reset, layer.step)]
    authors = {method.__module__.partition(".")[0] for method in methods}
    hidden = False
    if not authors <= {"gymnasium", "crm_tutorial"}:
        with suppress(TypeError, NotImplementedError):  # it need not be playable
            hidden = needs_info_for_masks(env)
    if hidden:
        raise NoModel(
            'The environment gives info["action_mask"], which a model cannot see. Give '
            "the world or the wrapper a method action_mask(obs) that returns the mask."
        )


def _check_total(total: float, source: str) -> None:
    if not abs(total - 1) <= 1e-9:
        raise ValueError(
            f"The world's probabilities for {source} add up to {total:g}. List every "
            "outcome, so that they add up to 1."
        )


class NotRepeatable(NoModel, ValueError):
    """A function gave two answers to the same question."""


def ask_again(calls: Collection[Call], name: str, quiet: Any) -> None:
    """Repeat some calls in a random order, and refuse if an answer changes.

    Most steps have the `quiet` answer, so the others get half the turns.
    """
    rng = random.Random(0)
    usual = [call for call in calls if call[2] == quiet]
    others = [call for call in calls if call[2] != quiet]
    repeats = [rng.choices(kind, k=REPEATS) for kind in (others, usual) if kind]
    for function, arguments, answer in itertools.chain(*repeats):
        again = function(*arguments)
        if again != answer:
            raise NotRepeatable(
                f"{name} gave {_shown(answer)} and then {_shown(again)} for the same "
                f"arguments, {arguments!r:.200}. It is random or keeps a memory, so it "
                "has no exact model. Let it depend on its arguments alone: remembering "
                "is the machine's job, and chance belongs in the world's outcomes(). "
                "For a detector that makes mistakes, put a faultless one in "
                "crm_tutorial.noise.NoisyLabels."
            )


def _shown(answer: Any) -> str:
    if isinstance(answer, list) and len(answer) == 1:  # one labelling, for certain
        answer = answer[0][1]
    return str(set(answer) or "no event") if isinstance(answer, frozenset) else answer

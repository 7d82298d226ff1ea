"""An agent that learns the machine as well as the policy, after Xu et al.'s JIRP."""

from collections.abc import Iterable
from enum import Enum
from typing import Any, Self, cast

from crm_tutorial.agents import saving
from crm_tutorial.agents.base import Agent
from crm_tutorial.agents.q_learning import CounterfactualQLearningAgent
from crm_tutorial.common.files import FilePath
from crm_tutorial.common.observations import State
from crm_tutorial.events import event_names
from crm_tutorial.inference.encoding import Effect, Row
from crm_tutorial.inference.episodes import Seen, is_surprise
from crm_tutorial.inference.guess import InferredMachine
from crm_tutorial.inference.search import infer_machine
from crm_tutorial.machine.edges import END, Configuration
from crm_tutorial.machine.traces import replay
from crm_tutorial.steps import Experience, LabelledStep, join
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.product import CrossProduct, require_product, see_through
from crm_tutorial.worlds.unwrapping import Env


class InferringAgent(Agent):
    """Trains counterfactually on a guess at the machine, and revises it if surprised.

    env: a cross-product. The agent uses its world, events, rewards and endings, and
        never its machine's edges, state or counters.
    counters, max_states, seconds: as for `infer_machine`.
    settings: as for `QLearningAgent`. A high `initial_q` makes it look for surprises.

    `machine` is the latest guess, `learner` the agent that trains on it, and `guesses`
    lists each `(steps so far, machine)`. `episodes` holds all that it has seen.
    """

    def __init__(
        self,
        env: Env,
        *,
        counters: int = 0,
        max_states: int = 8,
        seconds: float = 10,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(env, seed)
        self._product = require_product(see_through(env), "This agent")
        self.counters, self.max_states, self.seconds = counters, max_states, seconds
        self.settings = settings
        self.episodes: list[list[Seen]] = []
        self.guesses: list[tuple[int, InferredMachine]] = []
        self._adopt(self._infer([]), 0)

    @property
    def machine(self) -> InferredMachine:
        """The latest guess."""
        return cast(InferredMachine, self._imagined.crm)

    def begin_episode(self) -> State:
        """Start a record of the episode, with the guess in its first configuration."""
        self.learner.follow_schedules(len(self.returns))
        self._configuration: Configuration = self.machine.u_0, self.machine.c_0
        self.episodes.append([])
        return super().begin_episode()

    def observe(self, obs: Any, info: dict[str, Any]) -> State:
        """Return only the world's part of an observation."""
        self._info = info
        return self._product.split(obs)[0]

    def explore_or_exploit(self, state: State) -> int:
        """Let the learner choose, in the configuration that the guess is in."""
        guessed = self.learner.observe(join(state, *self._configuration), self._info)
        return self.learner.explore_or_exploit(guessed)

    def learn_from_step(self, real: Experience) -> None:
        """Learn from a step that the guess predicts, or else guess again."""
        _, action, reward, next_state, terminated = real
        u, c = self._configuration
        step = cast(LabelledStep, self._product.last_step)._replace(u=u, c=c)
        seen = step.events, reward, None if step.ended else terminated
        *earlier, episode = self.episodes

        u_next, c_next, expected = self.machine.transition(u, c, step.events)
        if is_surprise(seen, expected(step.obs, action, step.next_obs), u_next):
            self._adopt(self._infer([*earlier, [*episode, seen]]), self.steps + 1)
            *_, last = replay(
                self.machine, [events for events, _, _ in [*episode, seen]]
            )
            u_next, c_next = last.u, last.c
        else:
            self.learner.observe(join(next_state, u, c), self._info)  # for its mask
            self._imagined.last_step = step
            self.learner.learn_from_step(real)
        # Recording comes last, so that after an interrupt the guess fits the record.
        episode.append(seen)
        self._configuration = u_next, c_next

    def play(self, seed: int = 0) -> Episode:
        """Play one real episode greedily, keeping track of the guess's state."""
        episode, u, c = Episode(self.env, seed), self.machine.u_0, self.machine.c_0
        while not episode.over:
            ground = self._product.split(episode.obs)[0]
            state = self.learner.observe(join(ground, u, c), episode.info)
            episode.take(self.learner.get_action(state))
            after = self.machine.transition(u, c, episode.info["events"])[:2]
            if after[0] != END:  # a wrong guess may end before the episode does
                u, c = after
        return episode

    def get_action(self, obs: Any) -> int:
        """Refuse: one observation does not tell which state the guess is in."""
        raise TypeError(
            "This agent keeps track of its own machine, so one observation is not "
            "enough. Use agent.play() for a real episode, or "
            "evaluate(agent.learner.env, agent.learner) for the value that it expects."
        )

    def save(self, path: FilePath) -> None:
        """Write the agent to a JSON file. Only an earlier save is ever replaced."""
        content = {
            "limits": [self.counters, self.max_states, self.seconds],
            "shaping": bool(self.settings.get("shaping")),
            "learner": self.learner.to_saved(),
            "guesses": [(steps, _plain(machine)) for steps, machine in self.guesses],
            "episodes": [
                [(sorted(event_names(events)), *rest) for events, *rest in episode]
                for episode in self.episodes
            ],
            "returns": self.returns,
            "steps": self.steps,
            "rng": self.rng.getstate(),
        }
        saving.write(path, "InferringAgent", self.env, content)

    @classmethod
    def load(cls, path: FilePath, env: Env, **functions: Any) -> Self:
        """Read a saved agent. Pass again, by name, each setting that was a function."""
        saved = saving.read(path, "InferringAgent", env)
        if missing := set(saved["learner"]["functions"]) - set(functions):
            raise ValueError(
                f"{min(missing)} was a function when this agent was saved. Pass it to "
                f"load again, as {min(missing)}=."
            )
        settings = saving.settings_of(saved["learner"], functions)
        settings["shaping"] = saved["shaping"]  # each guess has potentials of its own
        counters, max_states, seconds = saved["limits"]
        agent = cls(
            env, counters=counters, max_states=max_states, seconds=seconds, **settings
        )
        events = agent.machine.env_prop_enum
        agent.returns, agent.steps, agent.guesses = saved["returns"], saved["steps"], []
        for steps, plain in saved["guesses"]:
            agent._adopt(_from_plain(plain, events, counters), steps)
        agent.learner.from_saved(saved["learner"])
        agent.episodes = [
            [
                (frozenset(events[name] for name in names), reward, ends)
                for names, reward, ends in episode
            ]
            for episode in saved["episodes"]
        ]
        agent.rng = saving.rng_of(saved)
        return agent

    def _infer(self, episodes: Iterable[list[Seen]]) -> InferredMachine:
        events = self._product.crm.env_prop_enum
        return infer_machine(
            episodes,
            self.counters,
            self.max_states,
            seconds=self.seconds,
            events=events,
        )

    def _adopt(self, machine: InferredMachine, steps: int) -> None:
        """Make a machine the guess, with a fresh Q-table."""
        real, seed = self._product, self.rng.getrandbits(32)
        imagined = CrossProduct(real.ground_env, machine, real.lf, real.max_steps)
        learner = CounterfactualQLearningAgent(imagined, seed=seed, **self.settings)
        learner.follow_schedules(len(self.returns))
        self._imagined, self.learner = imagined, learner
        self.guesses.append((steps, machine))


def _plain(machine: InferredMachine) -> dict[str, Any]:
    rows = [
        (row.u, sorted(row.events), row.nonzero, *effect)
        for row, effect in machine.rows.items()
    ]
    return {"states": len(machine.U), "rows": rows}


def _from_plain(
    plain: dict[str, Any], events: type[Enum], counters: int
) -> InferredMachine:
    rows = {
        Row(u, frozenset(names), tuple(nonzero)): Effect(target, reward, tuple(change))
        for u, names, nonzero, target, reward, change in plain["rows"]
    }
    return InferredMachine(events, rows, plain["states"], counters)

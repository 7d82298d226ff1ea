"""Training any agent in any environment, with one seed to a process."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym
import joblib
import numpy as np

from crm_tutorial.common.arguments import warn_caller
from crm_tutorial.exact.bound import Bound
from crm_tutorial.exact.solver import evaluate, evaluate_within, solve_within
from crm_tutorial.experiments.results import Results, SeedRun
from crm_tutorial.progress import progress_bar
from crm_tutorial.worlds.episodes import as_function, behind_encoding
from crm_tutorial.worlds.unwrapping import Env, copy_of


@dataclass
class Experiment:
    """What every seed shares. Values are exact within `bound`, or else estimated."""

    env: Env
    kind: Any
    settings: dict[str, Any]
    checkpoints: np.ndarray
    gamma: float
    bound: Bound | None
    episodes: int | None

    def value(self, agent: Any, seed: int) -> float:
        """Return the value of an agent's greedy policy."""
        if self.bound is None:
            return evaluate(
                self.env, agent, self.gamma, episodes=self.episodes, seed=seed
            )
        policy = behind_encoding(self.env, agent)[1]
        return evaluate_within(self.bound, policy, self.gamma)


class Run:
    """One seed's agent, with its rewards and its greedy value at each checkpoint."""

    def __init__(self, experiment: Experiment, seed: int) -> None:
        self.experiment, self.seed = experiment, seed
        self.steps, self.values = 0, list[float]()
        self.tally = np.zeros((len(experiment.checkpoints), 3))  # as the kernel's
        self.agent: Any = None

    def train(self) -> SeedRun:
        """Train in one call of `learn`, so that no checkpoint interrupts an episode."""
        experiment = self.experiment
        env: Any = copy_of(experiment.env)
        if hasattr(env, "inner_policy"):  # an encoding has to stay on the outside
            env.env = Recorder(env.env, self)
        else:
            env = Recorder(env, self)
        self.agent = experiment.kind(env, seed=self.seed, **experiment.settings)
        total = int(experiment.checkpoints[-1])
        self.agent.learn(total_steps=total, progress=False)
        self.measure_if_due()
        if self.steps < total:
            raise ValueError(
                f"learn(total_steps={total}) took only {self.steps} steps. It must "
                "take them all, in the environment that the agent was given."
            )
        self.experiment = replace(experiment, bound=None)  # or each seed keeps a model
        return SeedRun(self.seed, self.values, self.tally, self)

    def measure_if_due(self) -> None:
        """Value the greedy policy, if the agent has just learned from a checkpoint."""
        checkpoints, done = self.experiment.checkpoints, len(self.values)
        if done < len(checkpoints) and self.steps == checkpoints[done]:
            self.values.append(float(self.experiment.value(self.agent, self.seed)))

    def count(self, reward: float, episode_return: float | None) -> None:
        """Note one step of training, and the return if it ended an episode."""
        self.steps += 1
        if len(self.values) < len(self.tally):
            row = self.tally[len(self.values)]
            row[0] += reward
            if episode_return is not None:
                row[1:] += 1, episode_return

    def q_table(self) -> Any:
        """Return the agent's table."""
        return self.agent.q_table

    def policy(self) -> Any:
        """Return the agent's greedy policy."""
        return as_function(self.agent)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # an agent may learn in a copy of its environment, as the DQN does


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Tells a `Run` of every step that its agent takes."""

    only_watches = True

    def __init__(self, env: Env, run: Run) -> None:
        super().__init__(env)
        self.run, self.earned = run, 0.0

    def reset(self, **kwargs: Any) -> Any:
        """Start a new episode's return."""
        self.earned = 0.0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        """Take a step, and count it."""
        self.run.measure_if_due()
        obs, reward, terminated, truncated, info = self.env.step(action)
        self.earned += float(reward)
        self.run.count(float(reward), self.earned if terminated or truncated else None)
        return obs, reward, terminated, truncated, info


def train_in_processes(
    experiment: Experiment, seeds: list[int], workers: int | None, progress: bool
) -> Results:
    """Train every seed. After an interrupt, return those that have finished."""
    bound, gamma = experiment.bound, experiment.gamma
    optimum = solve_within(bound, gamma).value if bound else np.nan
    parallel = joblib.Parallel(
        min(workers or joblib.cpu_count(), len(seeds)),
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,  # or large arrays would arrive read-only
    )
    runs: dict[int, SeedRun] = {}
    try:
        with progress_bar(len(seeds), "seed", progress) as bar:
            jobs = (joblib.delayed(Run(experiment, seed).train)() for seed in seeds)
            for run in parallel(jobs):
                runs[run.seed] = run
                bar.update()
    except KeyboardInterrupt:
        if not runs:
            raise
        warn_caller(f"Stopped. The results hold {len(runs)} of {len(seeds)} seeds.")
    finished = [runs[seed] for seed in seeds if seed in runs]
    interrupted = len(finished) < len(seeds)
    steps, episodes = experiment.checkpoints, experiment.episodes
    return Results(finished, steps, optimum, episodes, interrupted)

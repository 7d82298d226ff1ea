"""What training many seeds gives back, and statistics over the seeds."""

import csv
import io
import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crm_tutorial.agents.tables import QTable
from crm_tutorial.common.files import FilePath, refuse_other_work, write_whole
from crm_tutorial.common.observations import State, checked_state
from crm_tutorial.worlds.masks import actions_in

if TYPE_CHECKING:
    from crm_tutorial.views.chart import Chart

STATISTICS = {"mean": "mean", "iqm": "interquartile mean"}
CONFIDENCE, RESAMPLES = 0.95, 2_000
COLUMNS = ["seed", "step", "greedy_value", "episode_return", "reward_per_step"]


class Interval(NamedTuple):
    """An estimate and the ends of its interval, each with a value per checkpoint."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


def bootstrap_interval(by_seed: np.ndarray, statistic: str) -> Interval:
    """Return the "mean" or the "iqm" of each column, with a 95% percentile interval."""
    from scipy import stats  # it takes half a second to load

    if statistic not in STATISTICS:
        raise ValueError(f'statistic is {statistic!r}. Use "mean" or "iqm".')
    if len(by_seed) < 2:
        raise ValueError("An interval needs at least two seeds. Train more of them.")
    function: Any = np.mean
    if statistic == "iqm":
        function = partial(stats.trim_mean, proportiontocut=0.25)
    known = np.isfinite(by_seed).all(axis=0)
    values = np.where(known, by_seed, 0.0)
    low, high = stats.bootstrap(
        (values,),
        function,
        n_resamples=RESAMPLES,
        batch=max(1, 2_000_000 // values.size),
        vectorized=True,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Interval(*np.where(known, [function(values, axis=0), low, high], np.nan))


class SeedRun(NamedTuple):
    """What training one seed gave."""

    seed: int
    values: Any  # of the greedy policy, at each checkpoint
    tally: np.ndarray  # since the one before: reward, episodes finished, their returns
    learned: Any  # it has q_table() and policy()


class Results:
    """Learning curves, with a row for each of `seeds` and a column for each of `steps`.

    greedy_values: the value of the greedy policy, infinite if it diverges.
    episode_returns: the mean undiscounted return of the training episodes that
        finished since the checkpoint before, or NaN if none did.
    reward_per_step: the mean reward in training since the checkpoint before.
    optimum: the best value of any policy, whatever the agent's view. It is NaN if the
        values are estimates.
    evaluation_episodes: how many episodes each estimate is from, or None if `exact`.
    interrupted: whether an interrupt has left out some of the seeds.

    No curve includes shaping.
    """

    def __init__(
        self,
        runs: list[SeedRun],
        steps: np.ndarray,
        optimum: float,
        evaluation_episodes: int | None = None,
        interrupted: bool = False,
    ) -> None:
        self.seeds, self.steps = [run.seed for run in runs], steps
        self.greedy_values = np.array([run.values for run in runs])
        reward, episodes, returns = np.stack([run.tally.T for run in runs], axis=1)
        self.episode_returns = returns / np.where(episodes, episodes, np.nan)
        self.reward_per_step = reward / np.diff(steps, prepend=0)
        self.optimum, self.evaluation_episodes = optimum, evaluation_episodes
        self.interrupted = interrupted
        self._learned = [run.learned for run in runs]

    @property
    def exact(self) -> bool:
        """Whether `greedy_values` come from a model, and not from playing episodes."""
        return self.evaluation_episodes is None

    @property
    def method(self) -> str:
        """The word "exact" or "estimated"."""
        return "exact" if self.exact else "estimated"

    @cached_property
    def q_tables(self) -> list[QTable]:
        """Each seed's final Q-table, keyed as an agent's `q_table` is."""
        return [learned.q_table() for learned in self._learned]

    def policy(self, seed: int) -> Callable[[Any], int]:
        """Return a seed's final greedy policy, a function of the full observation."""
        if seed not in self.seeds:
            raise ValueError(f"Seed {seed!r} was not trained. Pick one of .seeds.")
        return self._learned[self.seeds.index(seed)].policy()

    def steps_to_optimum(self) -> np.ndarray:
        """Return each seed's first checkpoint with an optimal policy, or infinity."""
        if not self.exact:
            raise ValueError(
                "These values are estimates, so the optimum is not known. Compare "
                "greedy_values with a threshold of your own."
            )
        optimal = np.isclose(self.greedy_values, self.optimum, rtol=1e-9, atol=0)
        return np.where(optimal, self.steps, np.inf).min(axis=1)

    def interval(
        self, statistic: str = "mean", curve: str = "greedy_values"
    ) -> Interval:
        """Return the "mean" or "iqm" over the seeds, with a 95% bootstrap interval."""
        return bootstrap_interval(getattr(self, curve), statistic)

    def plot(self, statistic: str = "median") -> "Chart":
        """Draw the greedy value, with a band over the seeds. See `plot_curves`."""
        from crm_tutorial.views.chart import plot_curves

        return plot_curves({statistic: self}, statistic=statistic)

    def to_csv(self, path: FilePath) -> None:
        """Write a line per seed and checkpoint. Only an earlier export is replaced."""
        header = ",".join(COLUMNS)
        is_export = re.compile(rf"{header}(,method)?\s*(\n|$)").match
        refuse_other_work(path, "an export of results", is_export)
        curves = (self.greedy_values, self.episode_returns, self.reward_per_step)
        writer = csv.writer(table := io.StringIO())
        writer.writerow([*COLUMNS, "method"])
        for seed, *rows in zip(self.seeds, *curves, strict=True):
            for figures in zip(self.steps, *rows, strict=True):
                writer.writerow([seed, *figures, self.method])
        write_whole(path, table.getvalue())

    def __repr__(self) -> str:
        against = f" of {self.optimum:.3f}" if self.exact else ", estimated"
        return (
            f"<Results: {len(self.seeds)} seed(s) of {self.steps[-1]:,} steps, median "
            f"value {np.median(self.greedy_values[:, -1]):.3f}{against}>"
        )


class Layout(NamedTuple):
    """How an array of Q-values stands for a table. All the seeds share it."""

    keys: list[State]  # of its rows
    see: Callable[[State], State]
    initial_q: float
    size: int  # of an observation

    def table(self, q: np.ndarray) -> QTable:
        """Return the rows that have changed, as a table."""
        table = QTable([self.initial_q] * q.shape[1], self.see)
        changed = np.flatnonzero((q != self.initial_q).any(axis=1))
        table.update((self.keys[row], q[row].tolist()) for row in changed)
        return table


class Learned(NamedTuple):
    """A Q-learning agent's values, in which minus infinity marks an illegal action."""

    q: np.ndarray
    layout: Layout

    def q_table(self) -> QTable:
        """Return the table that the readable agent would have."""
        legal = self.q > -np.inf
        return self.layout.table(np.where(legal, self.q, self.layout.initial_q))

    def policy(self) -> Callable[[Any], int]:
        """Return the greedy policy."""
        table, size = self.layout.table(self.q), self.layout.size

        def greedy(obs: Any, action_mask: Any = None) -> int:
            state = checked_state(obs, size)
            return table.best_actions(state, actions_in(action_mask))[0]

        return greedy

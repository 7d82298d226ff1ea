"""Handing an agent's settings to the kernel, and running it on a thread per core."""

import threading
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import joblib
import numpy as np
from numba.core import event

from crm_tutorial.agents.base import RATES, TabularAgent, rate_at
from crm_tutorial.agents.tables import QTable
from crm_tutorial.common.observations import State
from crm_tutorial.exact.bound import Bound
from crm_tutorial.exact.chains import Matrices, best_policy, value_policies
from crm_tutorial.exact.model import Model
from crm_tutorial.experiments import kernel
from crm_tutorial.experiments.results import Layout, Learned, Results, SeedRun
from crm_tutorial.steps import join
from crm_tutorial.worlds.product import product_of, time_limit

# Compiled code cannot be interrupted, so it returns to Python this often.
UPDATES_PER_CALL = 2_000_000


class PassedBound(ValueError):
    """Training has taken a counter further than the model goes."""


class Rates:
    """Calls an agent's schedules as far as some seed has got, once for them all."""

    def __init__(self, agent: TabularAgent) -> None:
        self._rates = {name: getattr(agent, name) for name in RATES} | agent.schedules
        self.scheduled = bool(agent.schedules)
        self._table, self._lock = np.array([self._row(0)]), threading.Lock()

    def through(self, episode: int) -> np.ndarray:
        """Return a row per episode, up to this one at least."""
        with self._lock:
            if episode >= len(self._table):
                rows = [self._row(len(self._table))]
                # A schedule need not make sense in episodes that are never played.
                with suppress(Exception):
                    while len(rows) < len(self._table):
                        rows.append(self._row(len(self._table) + len(rows)))
                self._table = np.concatenate([self._table, rows])
            return self._table

    def _row(self, episode: int) -> list[float]:
        return [rate_at(name, rate, episode) for name, rate in self._rates.items()]


class Trainer:
    """Trains copies of an untrained agent on the model of its environment."""

    def __init__(
        self, agent: TabularAgent, model: Model, checkpoints: np.ndarray, gamma: float
    ) -> None:
        self.agent, self.model, self.gamma = agent, model, gamma
        self.matrices, self.rates = Matrices(model), Rates(agent)
        self.judged = self.matrices  # the model in which greedy policies are valued
        self.layout, row = self.lay_out(agent.q_table, ~model.ended | model.cut)
        self.initial_q = self.first_values(row)

        terminal = model.ended & ~model.cut
        phi = np.array(list(map(agent.shaper.potential, model.states, terminal)))
        phi_before = np.repeat(phi, np.diff(model.first[:: model.actions]))
        self.task = kernel.Task(
            model.first,
            model.probability,
            model.next_state,
            model.reward,
            model.ground,
            model.cut,
            terminal,
            model.reward + agent.discount_factor * phi[model.next_state] - phi_before,
            np.flatnonzero(model.start),
            model.start[model.start > 0],
            row,
            _imagined_states(agent, model),
            checkpoints,
            int(min(time_limit(agent.env), 2**62)),
            model.actions,
            int(self.rates.scheduled),
            agent.discount_factor,
        )
        self.updates_per_step = 1 + self.task.imagined.shape[1]
        self.stop = threading.Event()

    def lay_out(self, table: QTable, valued: np.ndarray) -> tuple[Layout, np.ndarray]:
        """Return how a table is kept as an array, and each `valued` state's row."""
        keys: dict[State, int] = {}
        row = [
            keys.setdefault(table.see(state), len(keys)) if needed else 0
            for state, needed in zip(self.model.states, valued, strict=True)
        ]
        size = len(self.model.states[0])
        layout = Layout(list(keys), table.see, self.agent.initial_q, size)
        return layout, np.array(row, np.uint32)

    def first_values(self, row: np.ndarray) -> np.ndarray:
        """Return the Q-values to start from, minus infinity for illegal actions."""
        legal, running = legal_by_row(self.model, row), ~self.model.ended
        if (legal[row[running]] != self.model.legal[running]).any():
            raise ValueError(
                "This view cannot tell apart states that have different legal actions. "
                'Use view="full".'
            )
        return np.where(legal, self.agent.initial_q, -np.inf)

    def new_run(self, seed: int) -> Any:
        """Return a seed's state before its first step."""
        size = (len(self.task.checkpoints), self.judged.size)
        return kernel.Run(
            self.initial_q.copy(),
            np.random.SeedSequence(seed).generate_state(1, np.uint64),
            np.zeros(4, np.int64),
            np.zeros(1),
            np.zeros((size[0], 3)),
            np.full(size, kernel.UNREACHED, np.int32),
            np.zeros(size[1], np.int64),
        )

    def advance(self, run: Any, step: int, last_step: int) -> int:
        """Train a seed for a while, and return the step reached, or CUT."""
        rates = self.rates.through(run.place[3])
        return kernel.advance(self.task, run, rates, step, last_step)

    def learned(self, run: Any) -> Any:
        """Return what to keep of a seed's run."""
        return Learned(run.q, self.layout)

    def train(
        self, seeds: list[int], workers: int | None, bar: Any, bound: Bound
    ) -> tuple[Results, float]:
        """Train every seed. Return the results, and the most that the cut may hide."""
        self.uncertainty = bound.uncertainty(self.judged.model, self.gamma)
        with event.install_listener("numba:compile", _SayCompiling(bar)):
            self.advance(self.new_run(0), 0, 0)
        bar.set_description("Training")
        done = [0] * len(seeds)
        pool = ThreadPoolExecutor(workers or joblib.cpu_count(), "train_many")
        try:
            jobs = [pool.submit(self._train, s, done, i) for i, s in enumerate(seeds)]
            best = best_policy(self.matrices, self.gamma)
            uncertainty = bound.uncertainty(self.model, self.gamma)
            ((optimum, error),) = value_policies(
                self.matrices, best[None], self.gamma, uncertainty
            )
            error += self.matrices.at_start(bound.gains(self.matrices, self.gamma))
            pending = set(jobs)
            while pending:  # Windows cannot interrupt a wait that has no timeout
                finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                for job in finished:
                    job.result()
                bar.update(sum(done) - bar.n)
        finally:
            self.stop.set()
            pool.shutdown(cancel_futures=True)

        runs, errors = zip(*(job.result() for job in jobs), strict=True)
        results = Results(list(runs), self.task.checkpoints, float(optimum))
        return results, max(error, *errors)

    def _train(self, seed: int, done: list[int], index: int) -> Any:
        run, steps = self.new_run(seed), int(self.task.checkpoints[-1])
        stride = 1 + UPDATES_PER_CALL // self.updates_per_step
        while (step := done[index]) < steps:
            if self.stop.is_set():
                raise CancelledError
            step = self.advance(run, step, min(step + stride, steps))
            if step == kernel.CUT:
                raise PassedBound(
                    f"With seed {seed}, a counter passed max_count = "
                    f"{self.model.max_count}. Raise max_count, or shorten the episodes "
                    "with the environment's max_steps."
                )
            done[index] = step
        values, errors = value_policies(
            self.judged, run.policies, self.gamma, self.uncertainty, self.stop
        ).T
        return SeedRun(seed, values, run.tally, self.learned(run)), errors.max()


class _SayCompiling(event.Listener):
    """Writes on the bar, so that a cell's outputs are the same, cached or not."""

    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_start(self, _: Any) -> None:
        self.bar.set_description("Compiling, first use only")

    def on_end(self, _: Any) -> None:
        pass


def legal_by_row(model: Model, row: np.ndarray) -> np.ndarray:
    """Return the actions that are legal in some state of each row of a table."""
    legal, running = np.zeros((row.max() + 1, model.actions), bool), ~model.ended
    np.logical_or.at(legal, row[running], model.legal[running])
    return legal | ~legal.any(axis=1, keepdims=True)


def _imagined_states(agent: TabularAgent, model: Model) -> np.ndarray:
    product: Any = product_of(agent.env)
    sampled = product.imagined_configurations() if agent.counterfactual else []
    configurations = list(dict.fromkeys(sampled))
    table = np.zeros((model.ground.max() + 1, len(configurations)), np.int64)
    if configurations:
        grounds = {model.ground[n]: product.split(s)[0] for s, n in model.index.items()}
        for number, ground in grounds.items():
            # Only a ground state that no real step reaches can lack an entry.
            table[number] = [
                model.index.get(join(ground, u, c), 0) for u, c in configurations
            ]
    return table

"""Many seeds at once: compiled where there is a model, and in processes elsewhere."""

import itertools
import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import cloudpickle
import joblib
import numpy as np

import crm_tutorial
from crm_tutorial.agents.q_learning import CounterfactualQLearningAgent, QLearningAgent
from crm_tutorial.common.arguments import check_probability, check_whole, warn_caller
from crm_tutorial.exact.bound import Bound
from crm_tutorial.exact.model import MAX_STATES, Model
from crm_tutorial.experiments.processes import Experiment, train_in_processes
from crm_tutorial.experiments.results import Results
from crm_tutorial.progress import progress_bar
from crm_tutorial.worlds.episodes import behind_encoding
from crm_tutorial.worlds.unwrapping import Env, NoModel

MAX_SEEDS, MAX_STEPS, MAX_CHECKPOINTS = 100_000, 10**12, 1_000
EVALUATION_EPISODES = 50
CURE = (
    "Shorten the episodes with the environment's max_steps, lower evaluation_gamma, or "
    "give evaluation_episodes to estimate the values."
)


def train_many(
    env: Env,
    seeds: Iterable[int] = range(30),
    steps: int = 100_000,
    *,
    counterfactual: bool = False,
    hierarchical: bool = False,
    agent: Any = None,
    evaluation_gamma: float | None = None,
    evaluation_episodes: int | None = None,
    checkpoints: int = 100,
    max_count: int | None = None,
    max_states: int = MAX_STATES,
    workers: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Train one agent per seed for `steps` environment steps, and return the curves.

    The learner is `QLearningAgent`, or its `counterfactual` or `hierarchical` form.
    `settings` are its arguments: `epsilon`, `learning_rate`, `discount_factor`,
    `initial_q`, `view` and `shaping`. If `env` has a model, as `solve` needs, training
    is compiled and the values are exact. Otherwise they are estimated.

    agent: another class to train, such as `DQNAgent` or one of your own.
    evaluation_gamma: the discount of the values, by default the agent's.
    evaluation_episodes: estimate each value from this many episodes, even if there is
        a model. Without a model, the default is 50.
    checkpoints: how many times, evenly spaced, to measure each seed.
    max_count, max_states: as in `solve`. Training past `max_count` is an error.
    workers: how many cores to use, by default all. No result depends on it.
    """
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds is {seeds!r}. List them, as in seeds=range(30).")
    first_seeds = itertools.islice(seeds, MAX_SEEDS + 1)
    seeds = [check_whole("A seed", seed, 0, 2**128) for seed in first_seeds]
    check_whole("The number of seeds", len(seeds), 1, MAX_SEEDS)
    steps = check_whole("steps", steps, 1, MAX_STEPS)
    count = min(steps, check_whole("checkpoints", checkpoints, 1, MAX_CHECKPOINTS))
    stops = np.arange(1, count + 1) * steps // count
    workers = None if workers is None else check_whole("workers", workers, 1, 1024)

    kind = _agent_class(agent, counterfactual, hierarchical)
    if agent is not None and counterfactual:
        settings["counterfactual"] = True  # as DQNAgent takes it
    untrained = kind(env, seed=0, **settings)  # which checks the settings
    if evaluation_gamma is None:
        evaluation_gamma = getattr(untrained, "discount_factor", None)
    gamma = check_probability("evaluation_gamma", evaluation_gamma)

    bound = None
    if evaluation_episodes is None:
        task, imagines = behind_encoding(env, None)[0], counterfactual and agent is None
        try:
            bound = Bound(task, max_count, max_states, imagines)
        except NoModel:
            evaluation_episodes = EVALUATION_EPISODES
    experiment = Experiment(
        env, kind, settings, stops, gamma, bound, evaluation_episodes
    )
    if bound is None or agent is not None:
        return train_in_processes(experiment, seeds, workers, progress)
    return _train_compiled(untrained, bound, experiment, seeds, workers, progress)


def _train_compiled(
    agent: Any,
    bound: Bound,
    experiment: Experiment,
    seeds: list[int],
    workers: int | None,
    progress: bool,
) -> Results:
    from crm_tutorial.experiments.trainer import PassedBound, Trainer  # it loads numba

    # An agent that learns in another way than Q-learning supplies its own trainer.
    make_trainer = getattr(type(agent), "make_trainer", Trainer)
    stops = experiment.checkpoints

    def attempt(model: Model) -> tuple[Any, float]:
        trainer = make_trainer(agent, model, stops, experiment.gamma)
        with progress_bar(len(seeds) * int(stops[-1]), "step", progress) as bar:
            bar.unit_scale = True  # 3.00M reads better than 3000000
            try:
                return trainer.train(seeds, workers, bar, bound)
            except PassedBound:
                if bound.is_given:
                    raise
                return None, math.inf

    return bound.settle(attempt, cure=CURE)


def _agent_class(agent: Any, counterfactual: bool, hierarchical: bool) -> Any:
    if hierarchical and (counterfactual or agent):
        raise ValueError(
            "Choose hierarchical or another kind of agent, not both. Options already "
            "learn from every step, whichever of them is active."
        )
    if hierarchical:
        return crm_tutorial.HierarchicalQLearningAgent
    if agent is None:
        return CounterfactualQLearningAgent if counterfactual else QLearningAgent
    if not callable(agent):
        raise TypeError("agent is a class, without brackets, as in agent=DQNAgent.")
    return agent


def sweep(
    env: Env,
    grid: Mapping[str, Iterable[Any]],
    *,
    progress: bool = True,
    **settings: Any,
) -> dict[Any, Results]:
    """Run `train_many` with every combination of the values in `grid`.

        results = sweep(env, {"epsilon": [0.1, 0.3], "counterfactual": [False, True]})
        results[0.3, True].plot()

    With one setting in the grid, its values are the keys. Other keywords go to every
    run. Inside `joblib.parallel_config(backend="dask")`, the runs go to your Dask
    cluster, and the results are the same.
    """
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"List the values to try, as in {name!r}: [{values!r}].")
        if name in settings:
            raise TypeError(f"{name} is in the grid and is a keyword too. Remove one.")
    if isinstance(settings.get("seeds"), Iterable):
        settings["seeds"] = list(settings["seeds"])  # a generator would serve one run
    combinations = list(itertools.product(*grid.values()))
    if any(isinstance(value, Mapping) for c in combinations for value in c):
        raise TypeError("A table cannot name a result. Pass it as a keyword instead.")
    train = partial(train_many, env, progress=False, **settings)
    jobs = [partial(train, **dict(zip(grid, c, strict=True))) for c in combinations]
    # Multiprocessing hands over nothing until all is done, and its own pickle cannot
    # carry a lambda, or a class from a notebook.
    if joblib.parallel.get_active_backend()[0].supports_return_generator:
        parallel = joblib.Parallel(return_as="generator")
        runs = parallel(joblib.delayed(job)() for job in jobs)
    else:
        sent = (joblib.delayed(_run_pickled)(cloudpickle.dumps(job)) for job in jobs)
        runs = map(cloudpickle.loads, joblib.Parallel()(sent))
    results = {}
    try:
        with progress_bar(len(combinations), "run", progress) as bar:
            for values, run in zip(combinations, runs, strict=True):
                key = tuple(tuple(v) if isinstance(v, list) else v for v in values)
                results[key[0] if len(key) == 1 else key] = run
                bar.update()
                if run.interrupted:
                    break
    except KeyboardInterrupt:
        if not results:
            raise
        warn_caller(f"Stopped after {len(results)} of {len(combinations)} runs.")
    return results


def _run_pickled(job: bytes) -> bytes:
    return cloudpickle.dumps(cloudpickle.loads(job)())

"""Letter World, its events, and two tasks in it."""

from enum import Enum, auto
from typing import Any

import numpy as np

from crm_tutorial.common.arguments import check_environment, check_probability
from crm_tutorial.common.observations import as_tuple
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import Table
from crm_tutorial.machine.labels import LabellingFunction
from crm_tutorial.worlds.base import DIRECTIONS, Outcome, Scene, TabularWorld
from crm_tutorial.worlds.product import CrossProduct

ROWS, COLUMNS = 3, 7
A_CELL, C_CELL = (1, 1), (1, 5)


class LetterWorld(TabularWorld):
    """A grid with two letters, one of which changes.

        . . . . . . .
        . A . @ . C .
        . . . . . . .

    Actions: 0 right, 1 left, 2 up, 3 down. A move off the grid stays put.
    Observation: `[flipped, row, column]`. Each arrival at A turns it into B for good
        with probability `flip_probability`, and `flipped` is 1 from then on.
    Reward and end: none. Both are a machine's business.
    """

    def __init__(
        self, flip_probability: float = 0.5, render_mode: str | None = None
    ) -> None:
        super().__init__((0, 1, 3), (2, ROWS, COLUMNS), render_mode)
        self.flip_probability = check_probability("flip_probability", flip_probability)

    def outcomes(self, obs: Any, action: int) -> list[Outcome]:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        flipped, row, column = obs
        down, right = DIRECTIONS[self.action_names[action]]
        if 0 <= row + down < ROWS and 0 <= column + right < COLUMNS:
            row, column = row + down, column + right
        if (row, column) == A_CELL and not flipped:
            return [
                (1 - self.flip_probability, (0, row, column), 0.0, False),
                (self.flip_probability, (1, row, column), 0.0, False),
            ]
        return [(1.0, (flipped, row, column), 0.0, False)]

    def fingerprint(self) -> dict[str, Any]:
        """Return what tells this world from other Letter Worlds."""
        return {"flip probability": self.flip_probability}

    def scene(self, obs: Any) -> Scene:
        """Return what the world looks like at this observation."""
        flipped, row, column = obs
        letters = {A_CELL: "B" if flipped else "A", C_CELL: "C"}
        phase = "flipped" if flipped else "not flipped"
        return Scene(ROWS, COLUMNS, (row, column), letters, phase=phase)


class Symbol(Enum):
    """The events of Letter World."""

    A = auto()
    B = auto()
    C = auto()


class LetterWorldLabellingFunction(LabellingFunction[np.ndarray, int]):
    """Reports the letter that a step ends on. C is silent until A has become B."""

    @LabellingFunction.event
    def letter(self, obs: Any, action: int, next_obs: Any) -> Symbol | None:
        """Return the letter under the agent after the step, if there is one."""
        flipped, row, column = as_tuple(next_obs)
        if (row, column) == A_CELL:
            return Symbol.B if flipped else Symbol.A
        if (row, column) == C_CELL and flipped:
            return Symbol.C
        return None


class _LetterMachine(CountingRewardMachine):
    """A one-counter machine whose three tables are the columns of `rows`."""

    u_0, c_0 = 0, (0,)
    rows: Table

    def __init__(self) -> None:
        super().__init__(env_prop_enum=Symbol)

    def _column(self, index: int) -> Table:
        return {
            u: {guard: row[index] for guard, row in rows.items()}
            for u, rows in self.rows.items()
        }

    def _get_state_transition_function(self) -> Table:
        return self._column(0)

    def _get_counter_transition_function(self) -> Table:
        return self._column(1)

    def _get_reward_transition_function(self) -> Table:
        return self._column(2)


class LetterWorldCountingRewardMachine(_LetterMachine):
    """Count the As until B, then visit C until paid.

    After n As, C number n+1 pays 1 and ends the task. Every other step costs 0.1.
    """

    state_names = {0: "count up", 1: "count down"}
    rows = {
        # guard: (next state, counter change, reward)
        0: {
            "A / (-)": (0, (1,), -0.1),
            "B / (-)": (1, (0,), -0.1),
            "C / (-)": (0, (0,), -0.1),
            "/ (-)": (0, (0,), -0.1),
        },
        1: {
            "A / (-)": (1, (0,), -0.1),
            "B / (-)": (1, (0,), -0.1),
            "C / (NZ)": (1, (-1,), -0.1),
            "C / (Z)": (-1, (0,), 1.0),
            "/ (-)": (1, (0,), -0.1),
        },
    }


class RoundTripMachine(_LetterMachine):
    """Count the As until B, visit C exactly that often, then return to B.

    Success pays 1. One C too many, or returning too early, ends the task with 0.
    """

    state_names = {0: "count up", 1: "count down"}
    rows = {
        # guard: (next state, counter change, reward)
        0: {
            "A / (-)": (0, (1,), 0.0),
            "B / (-)": (1, (0,), 0.0),
            "/ (-)": (0, (0,), 0.0),
        },
        1: {
            "C / (NZ)": (1, (-1,), 0.0),
            "C / (Z)": (-1, (0,), 0.0),
            "B / (Z)": (-1, (0,), 1.0),
            "B / (NZ)": (-1, (0,), 0.0),
            "/ (-)": (1, (0,), 0.0),
        },
    }


class LetterWorldCrossProduct(CrossProduct):
    """Letter World with a machine. It observes `[flipped, row, column, u, c]`.

    Any part that you leave out is the usual one: `LetterWorld`,
    `LetterWorldCountingRewardMachine` and `LetterWorldLabellingFunction`.
    """

    metadata = LetterWorld.metadata

    def __init__(
        self,
        ground_env: Any = None,
        crm: CountingRewardMachine | None = None,
        lf: LabellingFunction[Any, Any] | None = None,
        max_steps: int = 500,
        render_mode: str | None = None,
    ) -> None:
        if ground_env is not None:
            check_environment(ground_env, "ground_env")
        if ground_env and render_mode not in (None, ground_env.render_mode):
            raise ValueError(
                "The world that you passed does the rendering. Give it the mode, as in "
                f"LetterWorld(render_mode={render_mode!r})."
            )
        super().__init__(
            ground_env or LetterWorld(render_mode=render_mode),
            crm or LetterWorldCountingRewardMachine(),
            lf or LetterWorldLabellingFunction(),
            max_steps,
        )


class RoundTrip(LetterWorldCrossProduct):
    """The environment `crm_tutorial/RoundTrip-v0`."""

    def __init__(self, max_steps: int = 500, render_mode: str | None = None) -> None:
        super().__init__(None, RoundTripMachine(), None, max_steps, render_mode)

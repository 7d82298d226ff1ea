"""What a world looks like, and the base class of the course's worlds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.worlds.unwrapping import plain_action

# (probability, next_obs, reward, terminated), as in Gymnasium's toy-text tables
Outcome = tuple[float, State, float, bool]
Cell = tuple[int, int]  # row, column

DIRECTIONS = {"right": (0, 1), "left": (0, -1), "up": (-1, 0), "down": (1, 0)}


@dataclass(frozen=True)
class Scene:
    """A grid with the agent on it. Cells are (row, column), from the top left."""

    rows: int
    columns: int
    agent: Cell
    letters: Mapping[Cell, str]
    walls: frozenset[Cell] = frozenset()
    fences: frozenset[tuple[Cell, Cell]] = frozenset()  # thin walls between cells
    phase: str = ""  # whatever the observation holds besides the agent's cell
    y_points_up: bool = False

    def as_text(self) -> str:
        """Return the grid as text, with the agent as @."""
        marks = {**self.letters, **dict.fromkeys(self.walls, "#"), self.agent: "@"}
        lines = []
        for row in range(self.rows):
            cells = [(row, column) for column in range(self.columns)]
            right = ("|" if (c, (row, c[1] + 1)) in self.fences else " " for c in cells)
            lines.append("".join(marks.get(c, ".") + next(right) for c in cells))
            below = ["-" if (c, (row + 1, c[1])) in self.fences else " " for c in cells]
            if "-" in below:
                lines.append(" ".join(below))
        return "".join(f"{line.rstrip()}\n" for line in lines)

    def as_pixels(self, size: int = 32) -> np.ndarray:
        """Return the grid as an RGB array, `size` pixels to a cell."""
        from PIL import Image, ImageDraw

        image = Image.new("RGB", (self.columns * size, self.rows * size))
        draw = ImageDraw.Draw(image)
        for cell in np.ndindex(self.rows, self.columns):
            x, y = cell[1] * size, cell[0] * size
            fill = "dimgrey" if cell in self.walls else "white"
            draw.rectangle((x, y, x + size, y + size), fill, "lightgrey")
            if cell == self.agent:
                draw.ellipse((x + 3, y + 3, x + size - 3, y + size - 3), "skyblue")
            letter = self.letters.get((cell[0], cell[1]), "")
            middle = (x + size / 2, y + size / 2)
            draw.text(middle, letter, "black", anchor="mm", font_size=size / 2)
        for fence in self.fences:
            draw.line([size * n for n in fence_ends(fence)], "black", width=3)
        return np.array(image)


def fence_ends(fence: tuple[Cell, Cell]) -> tuple[int, int, int, int]:
    """Return (x1, y1, x2, y2), in cells, of the line between two neighbours."""
    (row, column), (next_row, next_column) = fence
    return next_column, next_row, column + 1, row + 1


class TabularWorld(gym.Env[np.ndarray, Any]):
    """A world that lists each action's outcomes, and steps by sampling from them."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}
    action_names: tuple[str, ...] = ("right", "left", "up", "down")

    def __init__(
        self, start: State, sizes: Sequence[int], render_mode: str | None
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(
                f'render_mode is {render_mode!r}. Use "ansi" or "rgb_array".'
            )
        self.start, self.render_mode = start, render_mode
        self.observation_space = gym.spaces.Box(0, np.array(sizes) - 1, dtype=np.int64)
        self.action_space = gym.spaces.Discrete(len(self.action_names))
        self.state: State | None = None

    def starts(self) -> list[tuple[float, State]]:
        """Return the `(probability, obs)` pairs that an episode can start from."""
        return [(1.0, self.start)]

    def outcomes(self, obs: Any, action: int) -> list[Outcome]:
        """Return each `(probability, next_obs, reward, terminated)` of an action."""
        raise NotImplementedError

    def scene(self, obs: Any) -> Scene:
        """Return what the world looks like at this observation."""
        raise NotImplementedError

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Put the agent back at the start, and return `(obs, info)`."""
        super().reset(seed=seed)
        starts = self.starts()
        _, start = starts[0] if len(starts) == 1 else self._sample(starts)
        self.state = as_tuple(start)
        return np.array(self.state), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Take an action, and return `(obs, reward, terminated, truncated, info)`."""
        if self.state is None:
            raise ResetNeeded("No episode is running. Call reset() before step().")
        if type(action) is not int or not 0 <= action < len(self.action_names):
            action = self._checked(action)
        outcomes = self.outcomes(self.state, action)
        outcome = outcomes[0] if len(outcomes) == 1 else self._sample(outcomes)
        _, self.state, reward, terminated = outcome
        return np.array(self.state), reward, terminated, False, {}

    def _checked(self, action: Any) -> int:
        action = plain_action(action, self.action_space)
        if action not in range(len(self.action_names)):
            choices = (f"{n} {name}" for n, name in enumerate(self.action_names))
            raise ValueError(
                f"There is no action {action!r}. Use {', '.join(choices)}."
            )
        return int(action)

    def _sample(self, outcomes: Sequence[Any]) -> Any:
        remaining = self.np_random.random()
        for outcome in outcomes:
            remaining -= outcome[0]
            if remaining < 0:
                break
        return outcome

    def render(self) -> Any:
        """Return the grid as text or as an RGB array, as `render_mode` says."""
        if self.render_mode is None:
            return None
        scene = self.scene(self.state or self.start)
        return scene.as_text() if self.render_mode == "ansi" else scene.as_pixels()

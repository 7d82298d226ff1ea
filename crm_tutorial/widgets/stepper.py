"""The stepper: play an episode by hand, and watch every part react."""

import time
from collections.abc import Callable, Collection
from enum import Enum
from functools import partial
from typing import Any

import gymnasium as gym
import ipywidgets

from crm_tutorial.events import Event, name_of
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.labels import LabellingFunction, detect
from crm_tutorial.views import panels as html
from crm_tutorial.views.episodes import (
    draw_counterfactuals,
    draw_machine_after,
    draw_world_after,
    episode_table,
)
from crm_tutorial.views.picture import PAGE_WIDTH, SMALLEST_ZOOM, Picture, fit_to_page
from crm_tutorial.widgets.base import CourseWidget, row
from crm_tutorial.worlds.episodes import Episode, as_function, behind_encoding
from crm_tutorial.worlds.product import CrossProduct, product_of, world_of
from crm_tutorial.worlds.unwrapping import Env, copy_of

PANELS = ("events", "machine", "reward", "log", "counterfactuals")
ARROWS = {"left": "←", "up": "↑", "down": "↓", "right": "→"}
STEPS_PER_PLAY, SLOW_STEPS, SECONDS_PER_STEP = 200, 30, 0.12
PAUSED = f"<b>Paused after {STEPS_PER_PLAY} steps.</b> Let the policy play to go on."


class Stepper(CourseWidget):
    """Step through an episode with buttons or keys. It plays on its own copy of `env`.

    env: a cross-product, or a world. With a world, add your own labelling function
        as `lf`, and your own machine as `crm`.
    policy: an agent, a solution, a table, a function or a Stable-Baselines3 model.
        It adds a button that lets the policy play.
    panels: what to show beside the world, from "events", "machine", "reward", "log"
        and "counterfactuals".
    """

    def __init__(
        self,
        env: Env,
        *,
        lf: LabellingFunction[Any, Any] | None = None,
        crm: CountingRewardMachine | None = None,
        policy: Any = None,
        seed: int = 0,
        panels: Collection[str] = ("events", "machine", "reward", "log"),
    ) -> None:
        super().__init__()
        if not set(panels) <= set(PANELS):
            raise ValueError(f"panels is {panels!r}. Give a list of some of {PANELS}.")
        _check_arguments(env, lf, crm, policy)
        env, self._policy = behind_encoding(env, policy)
        self.env = _with_parts(copy_of(env), lf, crm)
        self._product = product_of(self.env)
        self._lf = self._product.lf if self._product else lf
        self._panels = set(panels)
        self._events: list[set[Event]] = []
        self._detected: dict[str, bool] = {}
        self.episode = Episode(self.env, seed)

        self.seed = ipywidgets.BoundedIntText(
            seed, min=0, max=2**32, description="seed", layout={"width": "110px"}
        )
        self.seed.style.description_width = "40px"
        self.seed.observe(self.guarded(self.reset), "value")
        # Continuous actions have buttons only if the world names a few of them.
        self._actions = {
            name: number for number, name in enumerate(self.episode.action_names)
        } or getattr(world_of(self.env).unwrapped, "named_actions", {})
        # No key may be one that edits a notebook, in case the widget is not running.
        self._moves = {}
        directions = [name for name in ARROWS if name in self._actions]
        for name in dict.fromkeys([*directions, *self._actions]):
            label = f"{ARROWS.get(name, '')} {name}"
            key = f"Arrow{name.title()}" if name in ARROWS else None
            self._moves[name] = self.button(label, partial(self._press, name), key)
            self._moves[name].button_style = "primary"
        self._play = self.button("let this policy play", self.play, "p")
        # Never disabled, or a U typed before the kernel has answered would be lost.
        undo = self.button("undo", self.undo, "u")
        controls = list(self._moves.values())
        hints = {"U": "undo", "N": "reset, for a new episode"}
        if directions:
            hints = {" ".join(ARROWS[name] for name in directions): "move"} | hints
        if policy is not None:
            controls.append(self._play)
            hints["P"] = "play"
        controls += [undo, self.button("reset", self.reset, "n")]
        words = " &ensp;".join(f"<kbd>{k}</kbd> {does}" for k, does in hints.items())
        hint = ipywidgets.HTML(f"<small>Keys, after a click here: {words}</small>")
        hint.add_class("crm-note")
        self.screen = ipywidgets.HTML()
        self.arrange(ipywidgets.VBox([row(*controls, self.seed), hint]), self.screen)
        self._draw()

    def move(self, *actions: Any) -> None:
        """Take actions: by name, by number, or as lists if they are continuous."""
        for action in actions:
            if isinstance(action, str):
                action = self._actions.get(action, action)
            self._advance(partial(self.episode.take, action))

    def play(self, seconds_per_step: float = SECONDS_PER_STEP) -> None:
        """Let the policy play on. It speeds up after 30 steps, and pauses after 200."""
        for step in range(STEPS_PER_PLAY):
            self._advance(partial(self.episode.follow, self._policy))
            if self.episode.over:
                return
            time.sleep(seconds_per_step if step < SLOW_STEPS else seconds_per_step / 10)
        self._draw(PAUSED)

    def undo(self) -> None:
        """Take back the last step."""
        self._rewind(max(0, len(self.episode) - 1))

    def reset(self) -> None:
        """Start again. The same seed gives the same random outcomes."""
        self._rewind(0)

    def _press(self, name: str) -> None:
        # A key that is held down sends presses before the button can be disabled.
        if not self._moves[name].disabled:
            self.move(name)

    def _advance(self, step: Callable[[], None]) -> None:
        if self.episode.over:
            return
        before = len(self.episode)
        try:
            step()
            self._label()
            self._draw()
        except BaseException:
            # The world may have moved before the error or the interrupt came.
            self._rewind(before)
            raise

    def _rewind(self, steps: int) -> None:
        """Go back by replaying from the seed, which works in any environment."""
        actions = [step.action for step in self.episode[:steps]]
        self.episode = Episode(self.env, self.seed.value)
        self._events, self._detected = [], {}
        for action in actions:
            self.episode.take(action)
            self._label()
        self._draw()

    def _label(self) -> None:
        obs, action, next_obs, *_, info = self.episode[-1]
        if self._product:
            self._events.append(info["events"])
        elif self._lf:
            self._events.append(set(detect(self._lf, obs, action, next_obs, self.env)))
            self._detected = {
                name: getattr(self._lf, name)(obs, action, next_obs) is not None
                for name in getattr(self._lf, "detector_names", ())
            }

    def _draw(self, remark: str = "&nbsp;") -> None:
        episode, legal = self.episode, self.episode.legal_actions
        for name, button in self._moves.items():
            illegal = legal is not None and self._actions[name] not in legal
            button.disabled = episode.over or illegal
        self._play.disabled = episode.over
        if episode.over:
            how = "terminated" if episode[-1].terminated else "truncated: out of time"
            remark = f"<b>Episode {how}.</b> Undo or reset to go on."

        (world, machine), log = self._pictures(), ""
        status = self._event_indicators() + self._readouts()
        status += f'<div role="status">{remark}</div>'
        if self.env.has_wrapper_attr("status_html"):
            status += self.env.get_wrapper_attr("status_html")()
        if "log" in self._panels:
            events = self._events if self._lf and "events" in self._panels else None
            table = episode_table(episode, events, bool(machine), newest_first=True)
            log = html.scrolling(table)
        if "counterfactuals" in self._panels and self._product and episode:
            log += draw_counterfactuals(episode).html()
        parts, below = [world.html(), status + log], ""
        room = PAGE_WIDTH - max(world.width, 360)
        if machine and SMALLEST_ZOOM * machine.width < room:
            parts = [world.html(), machine.html(), status, log]
        elif machine:
            below = machine.html()
        self.screen.value = html.two_columns(*parts, left_width=world.width) + below

    def _pictures(self) -> tuple[Picture, Picture | None]:
        now = self.episode, len(self.episode)
        machine = draw_machine_after(*now) if "machine" in self._panels else None
        return draw_world_after(*now), machine

    def _event_indicators(self) -> str:
        if not self._lf or "events" not in self._panels:
            return ""
        events = self._events[-1] if self._events else set()
        # With no Enum to list the events, each detector gets an indicator.
        crm = self._product and self._product.crm
        if known := crm.env_prop_enum if crm else getattr(self._lf, "events", None):
            seen = set(map(name_of, events))
            lit = {_caption(event): name_of(event) in seen for event in known}
            return f"<div>events: {html.indicators(lit)}</div>"
        names = getattr(self._lf, "detector_names", ())
        lit = {name: self._detected.get(name, False) for name in names}
        found = html.readouts({"events": html.event_set(events)})
        return f"<div>{html.indicators(lit)}</div>{found}"

    def _readouts(self) -> str:
        episode = self.episode
        values: dict[str, object] = {"step": len(episode)}
        if self._product and "machine" in self._panels:
            values["state u"] = self._product.u
            if len(c := self._product.c) == 1:
                values["counter c"] = c[0]
            elif c:
                values["counters c"] = c
        if "reward" in self._panels:
            values["reward"] = html.amount(episode[-1].reward) if episode else "–"
            values["return"] = html.amount(episode.total_reward)
        return html.readouts(values)

    def still(self) -> Picture:
        """Return the world and the machine as they are now."""
        return fit_to_page(*filter(None, self._pictures()))


def _caption(event: Event) -> str:
    """Return an event's name, with its letter on the map if that is different."""
    name, letter = name_of(event), event.value if isinstance(event, Enum) else None
    lettered = isinstance(letter, str) and letter.upper() != name.upper()
    return f"{name} ({letter})" if lettered else name


def _check_arguments(env: Any, lf: Any, crm: Any, policy: Any) -> None:
    """Refuse at once what would fail at the first click, and in the wrong place."""
    for name, value in {"env": env, "lf": lf, "crm": crm, "policy": policy}.items():
        if value is ...:
            raise TypeError(
                f"{name} is still `...`. Write your answer in place of the dots, run "
                "that cell, and then run this one again."
            )
        if isinstance(value, type):
            raise TypeError(
                f"{name} is the class {value.__name__}, and the stepper needs an "
                f"object of it. Add brackets: {name}={value.__name__}()."
            )
    if lf is not None and not callable(lf):
        raise TypeError(f"lf is {lf!r:.80}. Pass a labelling function.")
    if policy is not None:
        as_function(policy)


def _with_parts(env: Any, lf: Any, crm: Any) -> Env:
    """Put the student's own parts in the stepper's copy of the environment."""
    if product_of(env) and (lf or crm):
        if isinstance(env, gym.Wrapper):
            env.env = _with_parts(env.env, lf, crm)
            return env
        return CrossProduct(env.ground_env, crm or env.crm, lf or env.lf, env.max_steps)
    if crm and not lf:
        raise TypeError("A machine needs events to read. Pass lf= as well as crm=.")
    return CrossProduct(env, crm, lf) if crm else env

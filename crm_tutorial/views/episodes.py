"""An episode as a table, a picture or an animation, and the experience of one step."""

import io
from collections.abc import Sequence
from typing import Any

from crm_tutorial.common.arguments import check_whole
from crm_tutorial.common.files import FilePath, write_whole
from crm_tutorial.common.observations import State, as_tuple
from crm_tutorial.events import Event
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.traces import Reading, Trace, replay
from crm_tutorial.steps import counterfactuals, real_first
from crm_tutorial.views.diagram import draw_machine
from crm_tutorial.views.grid import draw_path
from crm_tutorial.views.panels import Table, amount, event_set, name_configuration
from crm_tutorial.views.picture import (
    BLUE,
    GREY,
    LINE,
    PALE_BLUE,
    PALE_ORANGE,
    PAPER,
    Picture,
    box,
    kind_of_file,
    side_by_side,
    text,
)
from crm_tutorial.worlds.episodes import Episode
from crm_tutorial.worlds.features import scene_of
from crm_tutorial.worlds.product import product_of, require_product, split, world_of

MAX_FRAMES = 300
LAST_FRAME = 4  # times as long as the others, so that the ending can be read
COLOURS = 128  # in a GIF
ROW, MAX_ROWS = 20, 30  # of counterfactuals: the height of one, and how many show


def draw_frame(episode: Episode, steps: int | None = None) -> Picture:
    """Draw an episode from `play` after some of its steps, by default all of them.

    It shows the world, the machine with the edge just taken, and a line of read-outs.
    """
    steps = len(episode) if steps is None else steps
    if steps not in range(len(episode) + 1):
        raise ValueError(f"steps is {steps!r}. Give 0 to {len(episode)}.")
    played, machine = episode[:steps], draw_machine_after(episode, steps)
    words = [f"step {steps}"]
    if machine:
        words.append(f"events {event_set(played[-1].info['events'] if played else ())}")
        words.append(name_configuration(_parts_after(episode, steps)[1]))
    words.append(f"reward {amount(played[-1].reward) if played else '–'}")
    words.append(f"return {amount(sum(step.reward for step in played))}")
    line = "  ·  ".join(words)
    caption = Picture(text(20, 14, line, 15, anchor="start"), 8 * len(line), 32, line)
    parts = filter(None, (draw_world_after(episode, steps), machine))
    return side_by_side(side_by_side(*parts), caption, per_row=1)


def save_gif(
    episode: Episode, path: FilePath, seconds_per_step: float = 0.6, width: int = 1200
) -> None:
    """Save an episode from `play` as a looping GIF, `width` pixels wide.

    Each frame shows the world, the machine and the counters, as `draw_frame` does.
    """
    from PIL import Image

    if len(episode) > MAX_FRAMES:
        raise ValueError(
            f"This episode has {len(episode):,} steps, and a GIF takes {MAX_FRAMES}. "
            f"Play a shorter one, as with play(env, agent, max_steps={MAX_FRAMES})."
        )
    if not 0.02 <= seconds_per_step <= 60:  # browsers slow down any shorter frame
        raise ValueError(f"seconds_per_step is {seconds_per_step!r}. Give 0.02 to 60.")
    check_whole("width", width, 100, 2_000)
    kind_of_file(path, ["gif"])
    pictures = [draw_frame(episode, steps) for steps in range(len(episode) + 1)]
    # Frames differ a little in size, as their captions do. A GIF's must not.
    size = max(p.width for p in pictures), max(p.height for p in pictures)

    paper = box(0, 0, *size, PAPER, PAPER)  # it fills a picture's rounded corners

    def as_image(picture: Picture) -> Image.Image:
        frame = Picture(paper + picture.body, *size, picture.alt)
        # The converter rounds down, and 899.9999 pixels would become 899.
        png = frame.png(scale=(width + 0.25) / round(size[0]))
        return Image.open(io.BytesIO(png)).convert("RGB").quantize(COLOURS)

    first, *rest = map(as_image, pictures)
    times = [1000 * seconds_per_step] * len(pictures)
    times[-1] *= LAST_FRAME
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    write_whole(path, gif.getvalue())


def draw_world_after(episode: Episode, steps: int) -> Picture:
    """Draw the world and the trail: by its `draw_trail`, as a grid, or in words."""
    world, ground = world_of(episode.env), _parts_after(episode, steps)[0]
    if draw_trail := getattr(world.unwrapped, "draw_trail", None):
        return draw_trail([_parts_after(episode, n)[0] for n in range(steps + 1)])
    if scene := scene_of(world, ground):
        trail = [_observation_after(episode, n) for n in range(steps + 1)]
        return draw_path(episode.env, trail, scene.phase)
    words = f"observation {brief(ground)}"
    return Picture(text(10, 18, words, anchor="start"), 7 * len(words), 36, words)


def draw_machine_after(episode: Episode, steps: int) -> Picture | None:
    """Draw the machine with its state and last edge lit up, if there is a machine."""
    if not (product := product_of(episode.env)):
        return None
    taken = None
    if steps:
        u, *c = _parts_after(episode, steps - 1)[1]
        taken = product.crm.edge_taken(u, tuple(c), episode[steps - 1].info["events"])
    return draw_machine(product.crm, _parts_after(episode, steps)[1][0], taken)


def _observation_after(episode: Episode, steps: int) -> object:
    return episode[steps].obs if steps < len(episode) else episode.obs


def _parts_after(episode: Episode, steps: int) -> tuple[State, State]:
    return split(episode.env, _observation_after(episode, steps))


def draw_counterfactuals(episode: Episode) -> Picture:
    """Draw the experience that the latest step gives in each configuration."""
    env = require_product(episode.env, "Counterfactual experience")
    if not episode.labelled_steps:
        raise ValueError("This episode has no step to replay. Take one first.")
    step = episode.labelled_steps[-1]
    experience = counterfactuals(
        step, env.crm, real_first(step, env.imagined_configurations())
    )
    shown = sorted(experience[:MAX_ROWS], key=lambda transition: transition[0])
    column = 8 + 6.4 * len(name_configuration(split(env, shown[-1][0])[1]))
    width, height = 380 + 2 * column, ROW * (len(shown) + 2)
    middle, left = height / 2, 180

    names, events = episode.action_names, event_set(step.events)
    action = names[episode[-1].action] if names else "action"
    body = box(8, middle - 24, 110, 48, PALE_BLUE, BLUE)
    body += text(63, middle - 9, action, bold=True) + text(63, middle + 10, events, 12)
    stops = (left + 8, left + column + 14, left + column + 36, left + 2 * column + 46)
    for x, heading in zip(stops, ("before", "", "after", "reward"), strict=True):
        body += text(x, 12, heading, 11, GREY, "start")
    for number, transition in enumerate(shown):
        state, _, reward, next_state, terminated = transition
        y, real = ROW * (number + 1.5), transition is experience[0]
        body += (
            f'<path d="M118 {middle:.0f}C150 {middle:.0f} 145 {y:.0f} {left} {y:.0f}" '
            f'fill="none" stroke="{BLUE if real else LINE}" stroke-width="2"/>'
        )
        if real or reward > 0:
            fill = PALE_BLUE if real else PALE_ORANGE
            body += box(left, y - ROW / 2, width - left - 8, ROW, fill, fill)
        before, after = (
            name_configuration(split(env, s)[1]) for s in (state, next_state)
        )
        cells = (before, "→", "end" if terminated else after, amount(reward))
        for x, words in zip(stops, cells, strict=True):
            body += text(x, y, words, 12, anchor="start", bold=real)
        body += text(
            width - 14, y, "real" if real else "counterfactual", 11, GREY, "end"
        )
    if hidden := len(experience) - len(shown):
        body += text(left + 8, height - 10, f"and {hidden} more", 11, GREY, "start")
    alt = f"One step, {action} with events {events}, gives {len(experience)} updates."
    return Picture(body, width, height, alt)


def episode_table(
    episode: Episode,
    events: Sequence[set[Event]] | None = None,
    machine: bool = True,
    newest_first: bool = False,
) -> Table:
    """List an episode's steps, with a column for each step's `events` if given."""
    headings = ["step", "action", "observation"]
    configured = machine and product_of(episode.env) is not None
    if events is not None:
        headings.append("events")
    if configured:
        headings.append("machine")
    names, rows = episode.action_names, []
    for number, step in enumerate(episode):
        ground, configuration = split(episode.env, step.next_obs)
        action = names[step.action] if names else brief(as_tuple(step.action))
        row = [number + 1, action, brief(ground)]
        if events is not None:
            row.append(event_set(events[number]))
        if configured:
            row.append(name_configuration(configuration))
        rows.append([*row, step.reward])
    return Table([*headings, "reward"], rows[::-1] if newest_first else rows)


def brief(observation: Sequence[Any]) -> str:
    """Return an observation's first few numbers."""
    numbers = [amount(number).replace(",", "") for number in observation[:6]]
    if len(observation) > 6:
        numbers.append("…")
    return f"[{', '.join(numbers)}]"


def trace_table(machine: CountingRewardMachine, trace: Trace) -> Table:
    """Show a machine reading a trace such as "A A B - C", one row per step."""
    steps = list(replay(machine, trace))
    rows = [
        (number, *reading_cells(step)) for number, step in enumerate(steps, start=1)
    ]
    paid = [number for number, step in enumerate(steps) if (step.reward or 0) > 0]
    return Table(("step", "events", "machine afterwards", "reward"), rows, lit=paid)


def reading_cells(step: Reading) -> tuple[str, str, object]:
    """Return what a table shows of a step's events, configuration and reward."""
    reward = "f(…)" if step.reward is None else step.reward
    return event_set(step.events), name_configuration((step.u, *step.c)), reward

"""Checks for exercises/15-learning-the-machine.ipynb."""

from typing import Any

from crm_tutorial import (
    CrossProduct,
    LetterWorldCrossProduct,
    OfficeMachine,
    find_difference,
    play,
)
from crm_tutorial.course.exercise import exercise
from crm_tutorial.course.expect import expect_function, expect_prediction
from crm_tutorial.course.judging import Wrong, case
from crm_tutorial.course.values import same, show
from crm_tutorial.inference import infer_machine, record
from crm_tutorial.inference.views import describe
from crm_tutorial.machine.traces import names_by_step, write_trace
from crm_tutorial.views import draw_machine

STEPS = "- COFFEE OFFICE PLANT"
MOST_TRACES, MOST_STEPS = 3, 20


def _episode(text: str) -> list[Any]:
    """Read "A B=1 C=1!": a step pays what follows =, and ! ends the episode."""
    steps = [word.rstrip("!").partition("=") + (word[-1],) for word in text.split()]
    return [
        (set(name.split("+")) - {"-"}, int(r or 0), end == "!")
        for name, _, r, end in steps
    ]


@exercise(
    "15.1",
    "Be the solver",
    variable="fewest",
    hints=[
        "Start with episode 0 alone. Write a state's number between its steps, and "
        "note each edge that your numbers require.",
        "What an A pays tells you which state it was read in. Use that to work out "
        "where each B must have led.",
    ],
)
def be_the_solver(answer: Any) -> str:
    expect_prediction(
        answer,
        3,
        {
            "With one state, an A would always pay the same.": 1,
            "Two states fit any three of these episodes. Try all four: where does B "
            "lead from the state in which A pays?": 2,
        },
        "A machine with fewer states fits, or that is no number of states. A state "
        "can serve several episodes.",
    )
    return "Showing that fewer states cannot work is the hard half, for the solver too."


@exercise(
    "15.2",
    "Spot the contradiction",
    variable="clash",
    hints=[
        "Walk through both episodes together, one step at a time.",
        "Once their events have differed, a machine may be in different states, and "
        "nothing that comes later is a contradiction.",
    ],
)
def spot_the_contradiction(answer: Any) -> str:
    def find(first: Any, second: Any, stop: bool = True, upto: int = 3) -> int | None:
        for number, (a, b) in enumerate(zip(first, second, strict=False), start=1):
            if a[0] != b[0] and stop:
                return None
            if a[0] == b[0] and a[:upto] != b[:upto]:
                return number
        return None

    pairs = [
        ("A", "A=1"),
        ("A", "A"),
        ("A", "B=1"),
        ("A B!", "A B"),
        ("A B", "C B=1"),
        ("A", "A B=1!"),
        ("A - B=1 C=1", "A - B C"),
        ("A+B - C=2 C", "A+B - C=2 C! "),
        ("A - C=1", "A+B - C"),
    ]
    expect_function(
        answer,
        lambda first, second: find(first, second),
        [(_episode(a), _episode(b)) for a, b in pairs],
        {
            "You carry on after the events have differed. From there on, a machine "
            "may be in two different states.": lambda a, b: find(a, b, stop=False),
            "You compare only the rewards. Endings must agree too.": (
                lambda a, b: find(a, b, upto=2)
            ),
            "Count the steps from 1.": lambda a, b: (n := find(a, b)) and n - 1,
        },
    )
    return "With no such pair, a machine with a state for each step always fits."


@exercise(
    "15.3",
    "The faulty logger",
    variable="log",
    hints=[
        "Print the log of one short episode beside the episode's own steps. Which "
        "step does each reward belong to?",
        "Look at the last step of an episode that was never paid. Did the machine "
        "end it?",
    ],
)
def the_faulty_logger(answer: Any) -> str:
    if not callable(answer):
        raise Wrong("The answer is a function of `(episode)`.", got=show(answer))

    def expect(env: CrossProduct, moves: str) -> None:
        episode = play(env, moves, seed=2)
        with case(moves=moves, max_steps=str(env.max_steps)):
            got = answer(play(env, moves, seed=2))
            if not (isinstance(got, list | tuple) and len(got) == len(episode)):
                message = "Return a list with one entry for each step."
                raise Wrong(message, got=show(got))
            for number, (step, entry) in enumerate(zip(episode, got, strict=True), 1):
                events, reward, ended = entry
                facts: dict[str, Any] = {"step": number, "got": show(entry)}
                if names_by_step([events]) != names_by_step([step.info["events"]]):
                    why = "A step's reward belongs with the events of that same step."
                    raise Wrong(
                        why, expected=write_trace([step.info["events"]]), **facts
                    )
                if not same(reward, step.reward):
                    raise Wrong("That is not this step's reward.", **facts)
                if step.truncated and ended:
                    why = "Time ran out here. The machine did not end the episode."
                    raise Wrong(why, **facts)
                if bool(ended) != step.terminated:
                    raise Wrong("The machine's ending is logged wrongly.", **facts)

    expect(LetterWorldCrossProduct(), "left left right")
    expect(LetterWorldCrossProduct(max_steps=3), "left left up")
    there_and_back = "left left " + "right left " * 2 + "right " * 4 + "left right " * 2
    expect(LetterWorldCrossProduct(), there_and_back)
    return (
        "A machine that fits a faulty log has learned the logger as well as the task."
    )


@exercise(
    "15.4",
    "Be the teacher",
    variable="syllabus",
    hints=[
        "The machine has three edges that end the episode, and a trace can show only "
        "one of them.",
        "Look at the guess. Your pupil chooses the smallest machine, so show it steps "
        "that might have been paid, and were not.",
    ],
)
def be_the_teacher(answer: Any) -> str:
    if not isinstance(answer, list | tuple | set):
        raise Wrong("The answer is a list of traces.", got=show(answer))
    coffee = OfficeMachine(task=1)
    episodes = [record(coffee, trace) for trace in answer]
    if any(len(episode) > MOST_STEPS for episode in episodes):
        raise Wrong(f"Keep each trace to {MOST_STEPS} steps.")
    guess = infer_machine(episodes, events=coffee.env_prop_enum, seconds=600)
    if mistake := find_difference(coffee, guess, STEPS):
        raise Wrong(
            "Your pupil's guess fits your traces, but is wrong on this one.",
            draw_machine(guess),
            truth=describe(record(coffee, mistake)),
            guess=describe(record(guess, mistake)),
        )
    if len(episodes) > MOST_TRACES:
        raise Wrong(
            f"Your pupil has learned it, from {len(episodes)} traces. Now do it with "
            f"{MOST_TRACES}: one trace can make several points before it ends."
        )
    return "Three well-chosen episodes do the work of many random ones."


@exercise(
    "15.5",
    "Find the glitch",
    variable="suspect",
    hints=[
        "Leave the faulty episode out. What happens to the smallest machine?",
        "While the faulty episode is still in, `infer_machine` may raise an error. "
        "Count that as needing more states than any machine has.",
    ],
)
def find_the_glitch(answer: Any) -> str:
    sound = [
        "COFFEE OFFICE=1!",
        "- OFFICE - - OFFICE",
        "OFFICE - COFFEE - OFFICE=1!",
        "OFFICE OFFICE - OFFICE OFFICE",
        "- - - OFFICE COFFEE COFFEE OFFICE=1!",
    ]
    glitches = {3: "- - OFFICE=1!", 0: "OFFICE - OFFICE=1!", 5: "- OFFICE=1!"}
    glitches[1] = glitches[5]
    logs = {
        place: [_episode(text) for text in (*sound[:place], glitch, *sound[place:])]
        for place, glitch in glitches.items()
    }
    expect_function(
        answer,
        lambda episodes: next(place for place in logs if logs[place] == episodes),
        [(episodes,) for episodes in logs.values()],
        otherwise="In this log, leaving out another episode gives a smaller machine.",
    )
    return "You have traded a perfect fit for a smaller machine."

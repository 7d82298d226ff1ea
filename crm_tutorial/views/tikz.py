"""A machine's diagram as TikZ, with each part where Graphviz laid it out.

Lengths are in Graphviz's points, which TeX calls bp. The text is set by LaTeX, in the
font of the document around it.
"""

import json
from typing import Any

from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END
from crm_tutorial.views.arrows import Arrows, Row, name_of_state
from crm_tutorial.views.picture import BLUE, GREY, INK, PALE_GREY, RED, printable

POINTS_PER_INCH, MARGIN = 72, 12
COLOURS = {
    INK: "crmink",
    GREY: "crmgrey",
    PALE_GREY: "crmpale",
    BLUE: "crmblue",
    RED: "crmred",
}
ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_"}
    | {"{": r"$\{$", "}": r"$\}$", "\\": r"$\backslash$", "^": r"\^{}", "~": r"$\sim$"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"−": "$-$", "…": r"\dots{}", "∧": r"$\land$", "∨": r"$\lor$", "¬": r"$\lnot$"}
    | {"-": "{-}", "`": "{`}"}  # or TeX would join them to their neighbours
)
STYLES = r"""[x=1bp, y=1bp, text=crmink, font=\fontsize{10}{13}\selectfont,
  state/.style={draw=crmgrey, fill=crmpale},
  current/.style={draw=crmblue, fill=crmblue},
  arrow/.style={draw=crmgrey, -latex, semithick},
  taken/.style={draw=crmred, -latex, very thick}]"""


def picture(
    layout: str, machine: CountingRewardMachine, state: int | None, arrows: Arrows
) -> str:
    """Return a tikzpicture. `layout` is Graphviz's output, as JSON."""
    graph = json.loads(layout)
    lines = [
        r"% It needs \usepackage{tikz}.",
        r"\begin{tikzpicture}" + STYLES,
        *(
            rf"\definecolor{{{n}}}{{HTML}}{{{c[1:].upper()}}}"
            for c, n in COLOURS.items()
        ),
    ]
    names = [node["name"] for node in graph["objects"]]
    for node in graph["objects"]:
        if node["name"] == "start":
            lines.append(rf"\fill[crmgrey] ({node['pos']}) circle (2);")
        else:
            u = int(node["name"])
            lines += _state(node, u, name_of_state(machine, u), current=u == state)
    for edge in graph["edges"]:
        source, target = names[edge["tail"]], names[edge["head"]]
        rows = [] if source == "start" else arrows[int(source), int(target)]
        style = "taken" if any(row.lit for row in rows) else "arrow"
        lines.append(rf"\draw[{style}] {_curve(edge['pos'])};")
        if rows:
            lines.append(rf"\node[yshift=4bp] at ({edge['lp']}) {{{_label(rows)}}};")
    return "\n".join([*lines, "\\end{tikzpicture}\n"])


def document(
    layout: str, machine: CountingRewardMachine, state: int | None, arrows: Arrows
) -> str:
    """Return a LaTeX file whose one page is just large enough for the picture."""
    *_, width, height = map(float, json.loads(layout)["bb"].split(","))
    paper = f"{width + 2 * MARGIN:.0f}bp,{height + 2 * MARGIN:.0f}bp"
    return (
        "\\documentclass{article}\n"
        f"\\usepackage[papersize={{{paper}}},margin=0bp]{{geometry}}\n"
        "\\usepackage{tikz}\n\\pagestyle{empty}\n\\begin{document}\n"
        "\\noindent\\vbox to \\textheight{\\vss\\centering\n"
        f"{picture(layout, machine, state, arrows)}"
        "\\par\\vss}\n\\end{document}\n"
    )


def _state(node: dict[str, Any], u: int, name: str, current: bool) -> list[str]:
    across, up = (POINTS_PER_INCH * float(node[key]) / 2 for key in ("width", "height"))
    style, ink = ("current", "white") if current else ("state", "crmink")
    words = rf"\textbf{{{u}}}"
    if name:
        words += rf"\\[-3bp]{{\footnotesize {_text(name)}}}"
    gaps = (0, 3) if u == END else (0,)
    radii = (f"{across - gap:.1f} and {up - gap:.1f}" for gap in gaps)
    rings = [rf"\draw[{style}] ({node['pos']}) ellipse ({both});" for both in radii]
    return [*rings, rf"\node[align=center, text={ink}] at ({node['pos']}) {{{words}}};"]


def _curve(spline: str) -> str:
    """Graphviz gives "e,tip start", then two controls and an end for each piece."""
    tip, start, *rest = spline.removeprefix("e,").split()
    pieces = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    bends = "".join(f" .. controls ({a}) and ({b}) .. ({end})" for a, b, end in pieces)
    return f"({start}){bends} -- ({tip})"


def _label(rows: list[Row]) -> str:
    used = [n for n in range(len(rows[0].words)) if any(row.words[n] for row in rows)]
    lines = (
        " & ".join(
            rf"\textcolor{{{COLOURS[row.colours[n]]}}}{{{_text(row.words[n])}}}"
            for n in used
        )
        for row in rows
    )
    columns = "@{}" + r"@{\hspace{.8em}}".join("l" * len(used)) + "@{}"
    body = " \\\\\n  ".join(lines)
    return f"\\begin{{tabular}}{{{columns}}}\n  {body}\n\\end{{tabular}}"


def _text(words: str) -> str:
    return printable(words).translate(ESCAPES)

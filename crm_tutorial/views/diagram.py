"""A machine as a Graphviz diagram."""

import os
import re
from dataclasses import dataclass
from typing import Any

from crm_tutorial.common.files import FilePath, refuse_other_work, write_whole
from crm_tutorial.machine.core import CountingRewardMachine
from crm_tutorial.machine.edges import END, CheckedEdge
from crm_tutorial.views import tikz
from crm_tutorial.views.arrows import Arrows, Row, arrows_of, name_of_state
from crm_tutorial.views.picture import (
    BLUE,
    GREY,
    IMAGES,
    INK,
    PAGE_WIDTH,
    PALE_GREY,
    PALE_ORANGE,
    PAPER,
    RED,
    SMALLEST_ZOOM,
    Picture,
    as_xml,
    kind_of_file,
)

MAX_EDGES = 300
ZOOM = 1.15
GAP = '<tr><td height="9"></td></tr>'  # keeps a label's last row clear of its arrow
SIGNATURE = "A machine, drawn by crm-tutorial."


@dataclass(frozen=True, repr=False)
class Diagram(Picture):
    """A picture of a machine, which can also be had as DOT or as TikZ."""

    machine: CountingRewardMachine
    state: int | None
    arrows: Arrows
    downwards: bool

    def dot(self) -> str:
        """Return the diagram in Graphviz's DOT language."""
        graph = _graph(self.machine, self.state, self.arrows, self.downwards)
        return f"// {SIGNATURE}\n{graph.string()}"

    def tikz(self, document: bool = False) -> str:
        """Return a tikzpicture, or with `document` a LaTeX file that holds only it."""
        graph = _graph(self.machine, self.state, self.arrows, self.downwards)
        layout = _lay_out(graph, "json0")
        write = tikz.document if document else tikz.picture
        return f"% {SIGNATURE}\n{write(layout, self.machine, self.state, self.arrows)}"

    def save(self, path: FilePath) -> None:
        """Write .svg, .png, .pdf, .dot, .tikz (to \\input) or .tex (to compile)."""
        kind = kind_of_file(path, (*IMAGES, "dot", "tikz", "tex"))
        if kind in IMAGES:
            return super().save(path)
        # People write these kinds of file too: report.tex may be a week's work.
        refuse_other_work(path, "a saved diagram", lambda old: SIGNATURE in old[:50])
        write_whole(path, self.dot() if kind == "dot" else self.tikz(kind == "tex"))


def draw_machine(
    machine: CountingRewardMachine,
    state: int | None = None,
    taken: CheckedEdge | None = None,
) -> Diagram:
    """Draw a machine, optionally with one state and one edge lit up.

    Each edge shows its guard, then any counter change, then any reward. The edges out
    of a state are numbered in the order that they are tried. A machine that is too
    wide for the page is laid out downwards, if that makes it narrower.
    """
    if len(machine.edges) > MAX_EDGES:
        raise ValueError(f"Only machines of up to {MAX_EDGES} edges can be drawn.")
    alt = f"A machine with states {machine.U} and {len(machine.edges)} edges."
    if state is not None:
        alt += f" It is in state {state}."
    if taken is not None:
        alt += f" It took the edge {taken.guard!r} from state {taken.source}."
    arrows = arrows_of(machine, taken)

    def draw(downwards: bool) -> Diagram:
        svg = _lay_out(_graph(machine, state, arrows, downwards), "svg")
        return Diagram(*_drawing(svg), alt, machine, state, arrows, downwards)

    across = draw(downwards=False)
    if SMALLEST_ZOOM * across.width <= PAGE_WIDTH:
        return across
    return min(across, draw(downwards=True), key=lambda diagram: diagram.width)


def _graph(
    machine: CountingRewardMachine, state: int | None, arrows: Arrows, downwards: bool
) -> Any:
    import pygraphviz  # here, so that `crm-tutorial doctor` can report a broken one

    graph = pygraphviz.AGraph(directed=True, strict=False, bgcolor="transparent")
    graph.graph_attr.update(rankdir="TB" if downwards else "LR")
    graph.graph_attr.update(pad=0.1, nodesep=0.4, ranksep=0.2)
    graph.node_attr.update(fontname="Helvetica", fontsize=13, width=0.5, margin=0.02)
    graph.edge_attr.update(fontname="Helvetica", fontsize=11, color=GREY, arrowsize=0.8)
    graph.add_node("start", shape="point", width=0.06, color=GREY)
    graph.add_edge("start", machine.u_0)
    for u in dict.fromkeys([*machine.U, *(target for _, target in arrows)]):
        name = _as_text(name_of_state(machine, u))
        caption = f'<br/><font point-size="10">{name}</font>' if name else ""
        graph.add_node(
            u,
            label=f"<<b>{u}</b>{caption}>",
            shape="ellipse" if name and u != END else "circle",
            peripheries=2 if u == END else 1,
            style="filled",
            color=BLUE if u == state else GREY,
            fillcolor=BLUE if u == state else PALE_GREY,
            fontcolor=PAPER if u == state else INK,
        )
    for ends, rows in arrows.items():
        lit = any(row.lit for row in rows)
        left, right = (0, 0) if downwards else _margins(arrows, *ends)
        body = "".join(
            f'<tr><td width="{left}"></td>{_cells(row)}<td width="{right}"></td></tr>'
            for row in rows
        )
        label = (
            f'<<table border="0" cellspacing="0" cellpadding="1">{body}{GAP}</table>>'
        )
        colour, thickness = (RED, 2) if lit else (GREY, 1)
        graph.add_edge(*ends, label=label, color=colour, penwidth=thickness)
    return graph


def _lay_out(graph: Any, form: str) -> str:
    """Run Graphviz, whose font library grumbles on stderr about system settings."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return graph.draw(format=form, prog="dot").decode("utf-8")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _cells(row: Row) -> str:
    style = f'align="left" bgcolor="{PALE_ORANGE}"' if row.lit else 'align="left"'
    return "".join(
        f'<td {style}><font color="{colour}">{_as_text(words)} </font></td>'
        for words, colour in zip(row.words, row.colours, strict=True)
    )


def _margins(arrows: Arrows, source: int, target: int) -> tuple[int, int]:
    """Keep a label clear of the loops' labels, for which Graphviz leaves no room."""
    if source == target:
        return 0, 0
    forks = sum(u == source != v for u, v in arrows) > 1
    joins = sum(v == target != u for u, v in arrows) > 1
    is_high = forks or len(arrows[source, target]) > 1
    left, right = (_overhang(arrows.get((u, u), [])) for u in (source, target))
    return left if is_high else 0, right if is_high or joins else 0


def _overhang(rows: list[Row]) -> int:
    """Estimate, in points, how far a loop's label sticks out on each side."""
    columns = zip(*(row.words for row in rows), strict=True)
    return max(0, 3 * sum(1 + max(map(len, column)) for column in columns) - 18)


def _as_text(words: object) -> str:
    """Escape words for a Graphviz label, where markup and backslashes mean things."""
    return as_xml(words).replace("\\", "\\\\")


def _drawing(svg: str) -> tuple[str, float, float]:
    """Return the drawing in Graphviz's document, and its width and height."""
    width, height = map(float, re.findall(r'viewBox="\S+ \S+ (\S+) (\S+)"', svg)[0])
    body = svg[svg.index("<g ") : svg.rindex("</svg>")]
    clutter = r'<!--.*?-->|<title>.*?</title>|\n| id="\w+"| font-family="[^"]*"'
    body = f'<g transform="scale({ZOOM})">{re.sub(clutter, "", body)}</g>'
    return body, ZOOM * width, ZOOM * height

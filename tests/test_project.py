"""The project's own rules: what loads what, docstrings, docs, lessons and links."""

import ast
import importlib
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[1]
LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TOPICS = (
    "logic",
    "inference",
    "deep",
    "algebra",
    "noise",
    "views",
    "widgets",
    "course",
)
PUBLIC = ["crm_tutorial", *(f"crm_tutorial.{topic}" for topic in TOPICS)]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(
        ".__init__"
    ): path
    for path in ROOT.glob("crm_tutorial/**/*.py")
}


def test_no_file_reads_anothers_private_name():
    trees = {path: [*ast.walk(ast.parse(path.read_bytes()))] for path in FILES.values()}
    defined = {
        path: {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        for path, nodes in trees.items()
    }
    private = {name for names in defined.values() for name in names if name[0] == "_"}
    for path, nodes in trees.items():
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                assert not any(alias.name[0] == "_" for alias in node.names), path
            elif isinstance(node, ast.Attribute) and not node.attr.endswith("_"):
                inherited = ast.unparse(node.value) in ("self", "super()")
                assert inherited or node.attr not in private - defined[path], path


@pytest.mark.slow
def test_an_agent_loads_no_solver():
    code = "import sys; from crm_tutorial import QLearningAgent; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code]).decode().split()
    assert "crm_tutorial.agents.q_learning" in loaded
    assert not [name for name in loaded if "exact" in name or "scipy" in name]


@pytest.mark.slow
def test_the_core_loads_no_topic():
    code = (
        "import sys, crm_tutorial.views, crm_tutorial.widgets, crm_tutorial.course.cli;"
        "from crm_tutorial.widgets import Stepper;"
        "from crm_tutorial.course.exercise import exercises_of;"
        "[exercises_of(f'{n:02}') for n in (*range(1, 11), 12, 14)];"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code]).decode().split()
    parts = {name.removeprefix("crm_tutorial.") for name in loaded}
    assert "course.checks.lesson12" in parts
    assert not parts & {"logic", "inference", "deep", "algebra", "noise"}


@pytest.mark.slow
def test_the_core_works_with_the_topics_and_the_instructors_tools_deleted(tmp_path):
    left_out = shutil.ignore_patterns(
        *("algebra", "composition", "constraints", "deep", "editor", "formats"),
        *("hierarchy", "inference", "logic", "noise", "instructor"),
    )
    shutil.copytree(ROOT / "crm_tutorial", tmp_path / "crm_tutorial", ignore=left_out)
    code = """
import crm_tutorial
from crm_tutorial.course import check
from crm_tutorial.widgets import Stepper

stepper = Stepper(crm_tutorial.LetterWorldCrossProduct())
stepper.move("left")
print(crm_tutorial.__file__, len(stepper.episode))
print(check("01.1", "left left"))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert f"{tmp_path / 'crm_tutorial' / '__init__.py'} 1" in printed.decode()
    assert "01.1" in printed.decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "needed"),
    [
        ("crm_tutorial", set()),
        ("crm_tutorial.course", {"pygraphviz"}),
        ("crm_tutorial.widgets", {"pygraphviz", "ipywidgets"}),
    ],
)
def test_an_import_loads_nothing_heavy_that_it_does_not_need(module, needed):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code]).decode().split()
    heavy = {"matplotlib", "ipywidgets", "numba", "scipy", "pygraphviz", "joblib"}
    assert module in loaded and heavy & set(loaded) <= needed


@pytest.mark.parametrize("module", PUBLIC)
def test_each_public_name_has_a_docstring_and_is_in_the_manual(module):
    module = importlib.import_module(module)
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name in module.__all__:
        thing = getattr(module, name)
        assert len(thing.__doc__ or "") > 15, name
        assert re.search(rf"\b{name}\b", manual), name
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if inspect.isfunction(value) and not member.startswith("_"):
                assert inspect.getdoc(getattr(thing, member)), f"{name}.{member}"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


# Those of two pages need PyTorch or MiniGrid, and tests/deep runs them.
@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if examples(p) and p.stem not in ("deep", "minigrid")],
    ids=lambda page: page.name,
)
def test_the_manuals_examples_run(page, tmp_path):
    script = tmp_path / "examples.py"
    script.write_text("\n".join(examples(page)), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


def prose(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    cells = nbformat.read(path, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def test_no_link_is_dead():
    for path in [*PAGES, *ROOT.glob("[nes]*/*.ipynb")]:
        text = re.sub(r"```.*?```|`[^`]*`", "", prose(path), flags=re.S)
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            linked = path.parent / target if target else path
            assert linked.exists(), f"{path.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", prose(linked).lower(), re.M)
                slugs = {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}
                assert anchor in slugs, f"{path.name} links to {target}#{anchor}"


def test_there_are_seventeen_lessons():
    assert [path.name[:2] for path in LESSONS] == [f"{n:02}" for n in range(1, 18)]


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_has_its_parts_and_is_stored_whole(path):
    text, stored = prose(path), path.read_text(encoding="utf-8")
    for part in ("Time:", "Predict, then run", "<details>", "## Summary"):
        assert part in text
    assert f"(../exercises/{path.name})" in text
    assert len(stored.encode()) < 400_000

    code = [c for c in nbformat.reads(stored, 4).cells if c.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "run this cell in JupyterLab" in stored, "it has no widget"
    assert "widget-view" not in stored, "store it with scripts/store_notebooks.py"
    assert '"stderr"' not in stored


def test_the_notebook_from_scratch_is_short_and_needs_only_numpy():
    notebook = nbformat.read(ROOT / "notebooks/from-scratch.ipynb", as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    comparison = next(n for n, code in enumerate(cells) if "crm_tutorial" in code)
    code = "\n".join(cells[:comparison])
    nodes = ast.walk(ast.parse(code))
    imports = [n for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
    assert [ast.unparse(node) for node in imports] == ["import numpy as np"]
    assert "def train" in code and len(code.splitlines()) <= 110
    assert max(len(cell.splitlines()) for cell in cells) <= 20

"""Typing, keeping work and following advice, in real JupyterLab."""

import json
import shutil

import nbformat
import pytest
from browser import NEEDS_CHROMIUM, PATIENCE, SMALLEST_TEXT, lab_in_a_browser
from nbclient import NotebookClient
from playwright.sync_api import expect

from crm_tutorial import (
    MachineWarning,
    RoundTripMachine,
    load_machine,
    run_trace,
    save_machine,
)

CELL = """
from crm_tutorial.widgets import SpecificationEditor
SpecificationEditor("@.g", "0 -> 0: not g\\n0 -> end: g; reward 1", {"g": 2}, gamma=0.5)
"""


pytestmark = [pytest.mark.slow, NEEDS_CHROMIUM]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    expect.set_options(timeout=PATIENCE)
    with lab_in_a_browser(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


def test_a_student_types_undoes_and_saves(lab):
    page = lab.run(lab.write("editor.ipynb", CELL))
    editor, keys = page.locator(".crm-widget"), page.keyboard
    edges = editor.get_by_role("textbox", name="Edges")
    expect(editor).to_contain_text("Line 1: It pays 1, not 2.")

    edges.click()
    keys.press("Control+End")
    keys.press("Backspace")
    keys.type("2")
    expect(editor.locator(".crm-box-passed")).to_have_count(1)
    expect(editor).to_contain_text("Value at γ = 0.5: 1")

    keys.press("Enter")
    keys.press("Shift+Enter")
    keys.type("<b>dd")
    expect(editor.locator(".crm-box-line.crm-box-error")).to_contain_text("4<b>dd")
    expect(editor.locator(".crm-stale").first).to_contain_text("γ = 0.5: 1")
    for _ in "<b>dd":
        if "<" in edges.input_value():
            keys.press("ControlOrMeta+z")
    assert "<" not in edges.input_value()

    edges.fill("0 -> end: g; reward 3\n0 -> 0: else\n0 -> 0: g")
    editor.get_by_role("button", name="save machine").click()
    expect(editor).to_contain_text("Saved.")
    expect(editor.locator(".crm-box-line.crm-box-warning")).to_contain_text("3")
    with pytest.warns(MachineWarning, match="never taken"):
        saved = load_machine(lab.folder / "machine.toml")
    assert run_trace(saved, "g")[0].reward == 3


WORK = """
from crm_tutorial import *
from crm_tutorial.logic import from_ltlf
from crm_tutorial.widgets import *
office = OfficeWorld()
"""
CELLS = [
    CELL,
    "SpecificationEditor(office, 'F(COFFEE)', read=from_ltlf, caption='Formula')",
    "box = HiddenMachine(RoundTripMachine(), ['A B'])\nbox",
    "print('episodes of', *map(len, box.episodes))",
]
TYPED = {"Edges": "0 -> oops", "Examples": "g = 7", "Map": "@..g", "Formula": "F(MAIL"}


def textbox(lab, name):
    return lab.page.get_by_role("textbox", name=name).first


def run_all(lab):
    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(".crm-widget.jp-OutputArea-output")).to_have_count(3)


def expect_the_work(lab):
    for name, text in TYPED.items():
        expect(textbox(lab, name)).to_have_value(text)
    expect(lab.page.get_by_text("episodes of 2 2")).to_be_visible()


def test_work_survives_running_again_a_reload_and_a_restart(lab):
    lab.open(lab.write("work.ipynb", WORK, *CELLS))
    run_all(lab)
    box = lab.page.locator(".crm-widget").nth(2)
    for name in ("A", "A", "new episode", "undo"):
        box.get_by_role("button", name=name, exact=True).click()
    expect(box.get_by_role("img", name="this episode: A A;")).to_be_visible()
    for name, text in TYPED.items():
        textbox(lab, name).fill(text)
    lab.page.get_by_text("The optimal agent").last.click()
    old = textbox(lab, "Formula").element_handle()
    lab.page.keyboard.press("Shift+Enter")
    old.wait_for_element_state("hidden")
    expect(textbox(lab, "Formula")).to_have_value(TYPED["Formula"])

    lab.command("docmanager:save")
    lab.notebook("sessionContext.restartKernel()")
    lab.wait_for_kernel()
    run_all(lab)
    expect_the_work(lab)

    # A copy under another name has it too, as a hand-in does.
    lab.command("docmanager:save")
    shutil.copyfile(lab.folder / "work.ipynb", lab.folder / "handed-in.ipynb")
    lab.open("handed-in.ipynb")
    run_all(lab)
    expect_the_work(lab)

    lab.page.get_by_role("button", name="start again").first.dblclick()
    expect(textbox(lab, "Map")).to_have_value("@.g")
    lab.page.get_by_role("button", name="bring my work back").click()
    expect_the_work(lab)
    lab.page.get_by_role("button", name="start again").first.click()
    expect(textbox(lab, "Map")).to_have_value("@.g")
    run_all(lab)
    expect(textbox(lab, "Map")).to_have_value("@.g")
    lab.command("docmanager:save")

    notebook = nbformat.read(lab.folder / "work.ipynb", 4)
    NotebookClient(notebook).execute()  # as the stored lessons are made
    assert notebook.cells[-1].outputs[0].text == "episodes of 2\n"


def add_cell_and_run(lab, code):
    lab.command("notebook:insert-cell-below")
    lab.notebook(f"content.activeCell.model.sharedModel.setSource({json.dumps(code)})")
    lab.command("notebook:run-cell")


def test_saving_asks_first_and_its_advice_can_be_followed(lab):
    other = lab.folder / "coffee.toml"
    save_machine(RoundTripMachine(), other)
    before = other.read_bytes()
    cell = """
from crm_tutorial import CrossProduct, OfficeMachine, OfficeWorld, solve
from crm_tutorial.widgets import SpecificationEditor
office = OfficeWorld()
SpecificationEditor(office, OfficeMachine(1), path="coffee.toml")
"""
    editor = lab.run(lab.write("save.ipynb", cell)).locator(".crm-widget")
    edges = textbox(lab, "Edges")
    draft = edges.input_value()
    edges.fill("0 -> end: f\n0 -> 0: else")
    expect(editor.locator(".crm-box-notes").first).to_contain_text("mean 'COFFEE'")
    edges.fill(draft)
    editor.get_by_role("button", name="save machine").dblclick()
    expect(editor).to_contain_text("That file exists")
    assert other.read_bytes() == before

    editor.get_by_role("button", name="replace it").click()
    use = "solve(CrossProduct(office, machine, office.labelling_function()), 0.9).value"
    add_cell_and_run(lab, f"{editor.locator('pre').inner_text()}\n{use}")
    expect(lab.page.locator(".jp-OutputArea-output").last).to_contain_text("0.2287")


def test_a_large_diagram_stays_legible(lab):
    formula = "G(!PLANT) & F(COFFEE & F(OFFICE)) & F(MAIL & F(OFFICE)) & F(A & F(B))"
    cells = [
        f"SpecificationEditor(office, {formula!r}, read=from_ltlf)",
        f"MachineExplorer(from_ltlf({formula!r}))",
        "Stepper(CrossProduct(office, OfficeMachine(4), office.labelling_function()))",
    ]
    page = lab.run(lab.write("large.ipynb", WORK, *cells))
    expect(page.locator(".crm-widget.jp-OutputArea-output")).to_have_count(3)
    for widget in page.locator(".crm-widget").all():
        texts = widget.get_by_role("img", name="A machine with").locator("text")
        assert texts.evaluate_all(SMALLEST_TEXT) >= 9  # the states' names
        assert widget.bounding_box()["width"] <= 920


@pytest.mark.parametrize(
    "viewer",
    [
        "FieldViewer(DQNAgent(DeliveryTask()), 10**7)",
        "TrainingViewer(QLearningAgent(LetterWorldCrossProduct()), 10**7)",
    ],
)
def test_a_stopped_training_shows_its_viewer_and_one_line(lab, viewer):
    imports = "from crm_tutorial.deep import DeliveryTask, DQNAgent"
    lab.open(
        lab.write(f"{viewer[:5]}.ipynb", WORK, imports, viewer, "print('went on')")
    )
    lab.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    expect(lab.page.locator(".jp-OutputArea progress")).to_be_visible()
    lab.page.wait_for_timeout(1000)
    lab.command("notebook:interrupt-kernel")
    expect(lab.page.locator(".crm-widget").get_by_role("slider").first).to_be_visible()
    last = lab.page.locator(".jp-OutputArea-output").last
    expect(last).to_contain_text("You stopped the training after")
    assert len(last.inner_text().strip().splitlines()) == 1
    lab.command("docmanager:save")

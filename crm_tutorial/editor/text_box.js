// A text box with numbered lines, a mark beside each line that has a note, and the
// notes underneath. Users' text goes into the page only as textContent.
const PAUSE = 100; // milliseconds without a key, before the text goes to Python
const MARKS = { error: "✗", warning: "⚠", passed: "✓" };

function add(parent, tag, className, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  Object.assign(child, { className, textContent: text });
  return child;
}

function render({ model, el }) {
  el.classList.add("crm-box");
  add(el, "div", "crm-box-caption", model.get("caption"));
  const sheet = add(add(el, "div", "crm-box-window"), "div", "crm-box-sheet");
  // The text area lies over an unseen copy of its lines, which gives it its size.
  const lines = add(sheet, "div", "crm-box-lines");
  const area = add(sheet, "textarea", "crm-box-text");
  const notes = add(el, "div", "crm-box-notes");
  Object.assign(area, { wrap: "off", spellcheck: false, value: model.get("value") });
  area.setAttribute("aria-label", model.get("caption"));
  lines.setAttribute("aria-hidden", "true");
  notes.setAttribute("aria-live", "polite");

  function drawLines() {
    lines.replaceChildren();
    area.value.split("\n").forEach((text, index) => {
      const here = model.get("notes").filter((note) => note.line === index + 1);
      const note = here.find((note) => note.kind === "error") ?? here[0];
      const line = add(lines, "div", `crm-box-line crm-box-${note?.kind ?? "plain"}`);
      add(line, "span", "crm-box-number", `${MARKS[note?.kind] ?? ""} ${index + 1}`);
      add(line, "span", "crm-box-copy", text);
      add(line, "span", "crm-box-aside", note?.aside ?? "");
    });
  }

  function drawNotes() {
    drawLines();
    notes.replaceChildren();
    for (const { line, kind, text } of model.get("notes").filter((note) => note.text)) {
      const place = line ? `Line ${line}: ` : "";
      add(notes, "div", `crm-box-${kind}`, `${MARKS[kind]} ${place}${text}`);
    }
  }

  let timer;
  function send() {
    clearTimeout(timer);
    model.set("value", area.value);
    model.save_changes();
  }
  area.addEventListener("input", () => {
    drawLines();
    clearTimeout(timer);
    timer = setTimeout(send, PAUSE);
  });
  area.addEventListener("blur", send); // so that a click on "save" saves what is shown
  model.on("change:value", () => {
    if (area.value !== model.get("value")) area.value = model.get("value");
    drawLines();
  });
  model.on("change:notes", drawNotes);
  drawNotes();

  // JupyterLab would take Ctrl+Z for itself, and on Shift+Enter it would run the cell
  // in mid-sentence. It gets only the key that saves the notebook.
  function keepKey(event) {
    const saves = (event.ctrlKey || event.metaKey) && event.key === "s";
    if (event.target !== area) return;
    if (saves) send();
    else event.stopPropagation();
  }
  window.addEventListener("keydown", keepKey, true);
  return () => {
    clearTimeout(timer);
    window.removeEventListener("keydown", keepKey, true);
  };
}

export default { render };

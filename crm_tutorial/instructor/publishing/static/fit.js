// Sizes what only the browser can measure: drawings, their labels, and overfull slides.

const SMALLEST_LABEL = 18, LARGEST_SCALE = 2.6, PANEL_GAP = 14;

// Puts a drawing's panels in a row, and crops it to what they show.
function crop(svg) {
  let width = 0, height = 0;
  for (const panel of svg.children) {
    const box = panel.getBBox();
    panel.setAttribute("transform", `translate(${width + PANEL_GAP / 2 - box.x} ${2 - box.y})`);
    width += box.width + PANEL_GAP;
    height = Math.max(height, box.height + 4);
  }
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.style.cssText = `height: auto; aspect-ratio: ${width / height}; max-height: ${LARGEST_SCALE * height}px`;
}

// Enlarges labels about their common centre, if the drawing's scale leaves them too small.
function enlarge(labels) {
  const boxes = labels.map((label) => label.getBBox());
  const left = Math.min(...boxes.map((box) => box.x));
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  const centre = (left + right) / 2;
  labels.forEach((label, index) => {
    const { a, b } = label.getScreenCTM(), box = boxes[index];
    const size = parseFloat(getComputedStyle(label).fontSize);
    const growth = SMALLEST_LABEL / (size * Math.hypot(a, b));
    if (growth <= 1) return;
    label.style.fontSize = `${size * growth}px`;
    label.setAttribute("text-anchor", "middle");
    label.setAttribute("x", centre + growth * (box.x + box.width / 2 - centre));
    label.setAttribute("dy", 0.35 * size * (growth - 1));
  });
}

// The last resort, for a slide or a title that says too much.
function shrink(box) {
  const spills = (each) =>
    each.scrollWidth > each.clientWidth + 2 || each.scrollHeight > each.clientHeight + 8;
  const isOverfull = () => [box, ...box.querySelectorAll(".block:has(svg, img)")].some(spills);
  for (let zoom = 0.95; zoom > 0.1 && isOverfull(); zoom *= 0.95) {
    for (const child of box.children) child.style.zoom = zoom;
  }
}

// A missing font or picture must not stop the lecture.
await Promise.allSettled([
  document.fonts.load("1em Formulas"),
  ...[...document.images].map((image) => image.decode()),
]);
document.querySelectorAll(".picture > svg").forEach(crop);
document.querySelectorAll("header, .column").forEach(shrink);
// The columns on a machine's arrow grow together, or they would run into each other.
for (const arrow of document.querySelectorAll(".picture > svg .edge")) {
  enlarge([...arrow.querySelectorAll("text")]);
}
for (const label of document.querySelectorAll(".picture > svg text:not(.edge text)")) {
  enlarge([label]);
}

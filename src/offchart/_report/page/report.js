// Draw each chart at the width of its box, and again when that width changes.
// Vega's legends do not wrap, so the number of their columns follows the width too.
const LEGEND_SYMBOL = 40;
const LETTER = 6.2;
const OPTIONS = { renderer: "svg", actions: false, ast: true };

// One chart at a time, from the top, so that the page can be read while the rest are drawn.
let queue = Promise.resolve();

function legendColumns(box, width) {
  const labels = [...box.querySelectorAll(".role-legend-label text")];
  const longest = Math.max(0, ...labels.map((label) => label.textContent.length));
  const fitting = Math.max(1, Math.floor((width - 50) / (LEGEND_SYMBOL + LETTER * longest)));
  return fitting < labels.length ? fitting : 0;
}

for (const box of document.querySelectorAll(".chart")) {
  const source = box.firstElementChild.textContent;
  let drawn, drawnWidth;

  async function draw(width, columns) {
    const spec = { ...JSON.parse(source), width };
    spec.config.legend.columns = columns;
    spec.config.axis.labelLimit = Math.min(spec.config.axis.labelLimit * 1.3, width * 0.54);
    drawn?.finalize();
    drawn = await vegaEmbed(box, spec, OPTIONS);
  }

  async function fit() {
    const width = box.clientWidth;
    if (!width || width === drawnWidth) return;
    drawnWidth = width;
    await draw(width, 0);
    const columns = legendColumns(box, width);
    if (columns) await draw(width, columns);
    box.dataset.drawn = width;
    await new Promise((resume) => setTimeout(resume));
  }

  new ResizeObserver(() => (queue = queue.then(fit).catch(console.error))).observe(box);
}

// Phones hide scroll bars, so a table says when it has more to the side.
for (const box of document.querySelectorAll(".scroll")) {
  const mark = () => box.classList.toggle("wide", box.scrollWidth > box.clientWidth + 1);
  new ResizeObserver(mark).observe(box);
}

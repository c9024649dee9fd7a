// Draw each chart at the width of its box, and show its values on hover, tap or arrow keys.
import { element } from "./dom.js";
import { hideTip, showTip } from "./tips.js";

const EMBEDDING = { renderer: "svg", actions: false, ast: true, tooltip: false };
const REACH = 28; // pixels from a mark within which a pointer or a finger means it
const KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// Yield each item of Vega's scene that has a tooltip, with its rectangle. Groups shift their items.
function* tippedItems({ marktype, items }, left, top) {
  const isPath = marktype === "line" || marktype === "area";
  for (const { tooltip, bounds, x = 0, y = 0, items: children = [] } of items) {
    for (const child of children) yield* tippedItems(child, left + x, top + y);
    if (!tooltip) continue;
    const { x1, y1, x2, y2 } = isPath ? { x1: x, y1: y, x2: x, y2: y } : bounds;
    yield { tooltip, place: new DOMRect(left + x1, top + y1, x2 - x1, y2 - y1) };
  }
}

function marksOf(box) {
  if (!box.view) return [];
  const frame = box.getBoundingClientRect();
  const { e: left, f: top } = box.querySelector("svg > g").getScreenCTM();
  const marks = [...tippedItems(box.view.scenegraph().root, left, top)];
  return marks.filter(({ place }) => gap(frame, place.x, place.y) < REACH);
}

function gap({ left, right, top, bottom }, x, y) {
  return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
}

function showValues({ tooltip, place }) {
  const entries = typeof tooltip === "object" ? Object.entries(tooltip) : [["", tooltip]];
  const known = entries.filter(([, value]) => value !== "null" && value !== "NaN");
  const line = ([key, value]) => element("div", {}, `${key} `, element("b", {}, value));
  showTip(place, ...known.map(line));
}

function showNearest(box, { clientX: x, clientY: y }) {
  // Of marks that overlap, the one whose centre is closest wins.
  const fromCentre = (place) => Math.hypot(place.x + place.width / 2 - x, place.y - y);
  const distance = ({ place }) => gap(place, x, y) + fromCentre(place) / 1000;
  const [nearest] = marksOf(box).sort((a, b) => distance(a) - distance(b));
  if (nearest && distance(nearest) < REACH) showValues(nearest);
  else hideTip();
}

function listen(box) {
  let current = -1;
  box.addEventListener("pointermove", (event) => showNearest(box, event));
  box.addEventListener("click", (event) => showNearest(box, event));
  box.addEventListener("keydown", (event) => {
    const marks = marksOf(box);
    if (!KEY_STEPS[event.key] || !marks.length) return;
    event.preventDefault();
    current = (current + KEY_STEPS[event.key] + marks.length) % marks.length;
    showValues(marks[current]);
  });
}

// One chart at a time, from the top, so that the page can be read while the rest are drawn.
// Folded charts are drawn too, since they open for printing.
let drawing = Promise.resolve();
let endPause = () => {};
let isPrinting = false;

// A browser lays out for print once no promise is left to run, but waits for no timer. So the
// pauses end, and the remaining charts are drawn first.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  const setPrinting = (printing) => {
    isPrinting = printing;
    for (const fold of closed) fold.open = printing;
  };
  setPrinting(true);
  endPause();
  addEventListener("afterprint", () => setPrinting(false), { once: true });
});

function pause() {
  return new Promise((resume) => {
    endPause = resume;
    if (isPrinting) resume();
    else setTimeout(resume);
  });
}

for (const box of document.querySelectorAll(".chart")) {
  const source = box.firstElementChild.textContent;

  async function draw() {
    const width = box.clientWidth || box.closest("article").clientWidth;
    if (!width || width === Number(box.dataset.drawn)) return;
    const spec = { ...JSON.parse(source), width, background: null };
    spec.params.find(({ name }) => name === "room").value = width;
    box.view?.finalize();
    box.view = null;
    box.view = (await vegaEmbed(box, spec, EMBEDDING)).view;
    box.dataset.drawn = width;
    await pause();
  }

  function drawInTurn() {
    drawing = drawing.then(draw).catch(console.error);
  }

  drawInTurn();
  new ResizeObserver(drawInTurn).observe(box);
  listen(box);
}

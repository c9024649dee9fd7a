// Tables sort, save themselves as CSV, and turn into cards where they would not fit.
import { button, element } from "./dom.js";

const UNDEFINED = "–";
// A spreadsheet may also start a new cell after a semicolon, a tab or a line break.
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;
const NUMBER = /[+-]?\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?%?/g;
// The ways to write several numbers in a cell, and what each number adds to its column's heading.
const CELL_SHAPES = new Map([
  ["#", [""]],
  ["# (#)", ["", " in brackets"]],
  ["# #", [" 1", " 2"]],
  ["up to #", [" high"]],
  ["# (# to #)", ["", " low", " high"]],
  ["# to #", [" low", " high"]],
  ["# → #", [" before", " after"]],
  ["# ± #", ["", " margin"]],
]);
const LONGEST_UNBROKEN = 14; // letters of a name. A longer word may break in print.
const collator = new Intl.Collator("en", { numeric: true });

// Compare numbers or texts. A missing value comes last in either direction.
export function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// A heading's first press sorts (numbers from the largest), the second reverses, the third undoes.
// `sort` gets the column, and the direction: 1 for ascending, -1 for descending, 0 for unsorted.
export function makeSortable(table, sort) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const steps = heading.matches(".number") ? [-1, 1, 0] : [1, -1, 0];
    const states = steps.map((direction) => ["descending", null, "ascending"][direction + 1]);
    const press = button("", () => {
      const step = (states.indexOf(heading.ariaSort) + 1) % steps.length;
      for (const each of headings) each.ariaSort = each === heading ? states[step] : null;
      sort(column, steps[step]);
    });
    press.append(...heading.childNodes);
    heading.append(press);
  });
}

// Count the letters across a table with no word broken. In print, its type shrinks to fit them.
function lettersAcross(table) {
  const widths = [];
  for (const cell of table.querySelectorAll("th, td[data-label]")) {
    const longest = Math.max(...cell.textContent.split(" ").map((word) => word.length));
    const width = cell.matches("td.number") ? longest : Math.min(longest, LONGEST_UNBROKEN);
    widths[cell.cellIndex] = Math.max(widths[cell.cellIndex] ?? 0, width);
  }
  return widths.reduce((sum, width) => sum + width + 1.5, 0);
}

// Use the first layout that fits.
export function fitTable(table) {
  table.style.setProperty("--letters", lettersAcross(table));
  for (const cell of table.querySelectorAll("td[data-label]")) {
    // On a card, a long value needs a wider place. So does a long label, which may take two lines.
    const letters = Math.max(cell.textContent.length, cell.dataset.label.length / 2);
    cell.dataset.room = letters > 24 ? "row" : letters > 11 ? "double" : "single";
  }
  for (const layout of ["", "tight", "cards"]) {
    table.className = layout;
    if (table.offsetWidth <= table.parentElement.clientWidth) return;
  }
}

export function keepFitting(table) {
  new ResizeObserver(() => requestAnimationFrame(() => fitTable(table))).observe(
    table.parentElement,
  );
}

// Of "-1,200.5% to +3%", the sort key is -1200.5.
function sortKey(cell) {
  if (!cell.matches(".number")) return cell.textContent;
  const found = cell.textContent.replaceAll(",", "").match(/-?\d+(\.\d+)?(e[+-]?\d+)?/);
  return found && Number(found[0]);
}

// Of "+1,200.5%", the number is 12.005: shares are fractions, as in the JSON.
function numberOf(text) {
  const value = Number(text.replace(/[,%]/g, ""));
  return text.endsWith("%") ? Number((value / 100).toPrecision(12)) : value;
}

// Return a cell's values by what each adds to the heading: "", " low" and " high" for an interval.
function savedValues(cell) {
  const text = cell.textContent;
  if (!cell.matches(".number")) return { "": text };
  if (!text || text === UNDEFINED) return {};
  const parts = CELL_SHAPES.get(text.replace(NUMBER, "#").replace(` (${UNDEFINED})`, ""));
  if (!parts) return { "": text };
  return Object.fromEntries(text.match(NUMBER).map((number, at) => [parts[at], numberOf(number)]));
}

function savedRows(table) {
  const rows = [...table.tBodies[0].rows].map((row) => [...row.cells].map(savedValues));
  const columns = [...table.tHead.rows[0].cells].flatMap(({ textContent }, at) => {
    const parts = new Set(rows.flatMap((row) => Object.keys(row[at])));
    return [...(parts.size ? parts : [""])].map((part) => [textContent + part, at, part]);
  });
  const values = rows.map((row) => columns.map(([, at, part]) => row[at][part]));
  return [columns.map(([heading]) => heading), ...values];
}

// Text never becomes a formula in a spreadsheet.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(FORMULA_START, "$1'").replaceAll('"', '""')}"`;
}

function saveCsv(title, rows) {
  const text = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  // The byte order mark tells Excel that the file is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["table"];
  element("a", { href, download: `${words.join("-").slice(0, 60)}.csv` }).click();
}

export function saveButton(title, allRows) {
  const save = button("Save CSV", () => saveCsv(title, allRows()), "save");
  save.ariaLabel = `Save CSV: ${title}`;
  return save;
}

for (const box of document.querySelectorAll(".table")) {
  const table = box.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  box.querySelector(".table-head").append(saveButton(box.dataset.title, () => savedRows(table)));
  fitTable(table);
  keepFitting(table);
  if (rows.length < 2) continue;
  makeSortable(table, (column, direction) => {
    const key = (row) => sortKey(row.cells[column]);
    const sorted = direction ? rows.toSorted((a, b) => compare(key(a), key(b), direction)) : rows;
    table.tBodies[0].append(...sorted);
  });
}

// Tables sort, save themselves, and turn into cards where they would not fit.
import { saveButton } from "./csv.js";
import { button } from "./dom.js";

const UNDEFINED = "–";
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

// Use the first layout that fits.
export function fitTable(table) {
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

function savedText(cell) {
  const text = cell.textContent;
  if (!cell.matches("td.number")) return text;
  if (text === UNDEFINED) return null;
  return /^[+-]?[\d,.]+%?$/.test(text) ? text.replace(/[+,]/g, "") : text;
}

for (const box of document.querySelectorAll(".table")) {
  const table = box.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  const saved = () => [...table.rows].map((row) => [...row.cells].map(savedText));
  box.querySelector(".table-head").append(saveButton(box.dataset.title, saved));
  keepFitting(table);
  if (rows.length < 2) continue;
  makeSortable(table, (column, direction) => {
    const key = (row) => sortKey(row.cells[column]);
    const sorted = direction ? rows.toSorted((a, b) => compare(key(a), key(b), direction)) : rows;
    table.tBodies[0].append(...sorted);
  });
}

// The search box, and a table of the matching rows of each listing.
import { breakable, button, element } from "./dom.js";
import { Listing } from "./listing.js";
import { fitTable, keepFitting, makeSortable, saveButton } from "./tables.js";

const FIRST_ROWS = 5;
const MORE_ROWS = 25;
const MOST_COMPARED_LISTS = 3;
const TYPING_PAUSE = 120;
const FORMATS = {
  count: new Intl.NumberFormat("en", { maximumFractionDigits: 1 }),
  share: new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 }),
  number: new Intl.NumberFormat("en", {
    maximumSignificantDigits: 4,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
  }),
};

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json()).map((table) => new Listing(table));
}

function valueCell({ heading, numeric, format, values }, row) {
  const value = values[row];
  const text = value === null ? "–" : numeric ? FORMATS[format].format(value) : value;
  const cell = element("td", { className: numeric ? "number" : "" }, text);
  cell.dataset.label = heading;
  return cell;
}

// Lists stand side by side. Among a few, an entry that the first one lacks is marked.
function listsRow(lists, width, openItem) {
  const marksNew = lists.length > 1 && lists.length <= MOST_COMPARED_LISTS;
  const shown = lists.map(({ heading, entries, names }) => {
    const lines = entries.map((item, at) => {
      const className = marksNew && !lists[0].entries.includes(item) ? "new" : "";
      const name = item < 0 ? names[at] : button(names[at], () => openItem(item), "link");
      return element("li", { className }, name);
    });
    const body = lines.length ? element("ol", {}, ...lines) : "None";
    return element("div", {}, element("h4", {}, ...breakable(heading)), body);
  });
  const key = element("p", { className: "aside" }, `+ is not in "${lists[0].heading}".`);
  const grid = element("div", { className: "lists" }, ...shown);
  const cell = element("td", { colSpan: width }, grid, marksNew ? key : "");
  return element("tr", { className: "opened" }, cell);
}

function tableRows(listing, row, { items, openItem, isOpen }) {
  const line = element("tr", {}, ...listing.columns.map((column) => valueCell(column, row)));
  const lists = listing.listsOf(row, items);
  if (!lists.length) return [line];
  const opened = listsRow(lists, listing.columns.length, openItem);
  const toggle = button(listing.names[row], () => setOpen(opened.hidden), "link opener");
  function setOpen(open) {
    opened.hidden = !open;
    toggle.ariaExpanded = open;
  }
  setOpen(isOpen);
  line.cells[0].replaceChildren(toggle);
  return [line, opened];
}

function emptyTable({ noun, columns }) {
  const headings = columns.map(({ heading, numeric }) =>
    element("th", { scope: "col", className: numeric ? "number" : "" }, ...breakable(heading)),
  );
  const head = element("thead", {}, element("tr", {}, ...headings));
  return element("table", { ariaLabel: `Look-up by ${noun}` }, head, element("tbody"));
}

function columnKey({ columns }) {
  const entries = columns
    .filter(({ meaning }, at) => meaning && meaning !== columns[at - 1].meaning)
    .map(({ heading, meaning }) => {
      const term = element("dt", {}, heading.split(": ")[0]); // "Slots" for "Slots: before"
      return element("div", {}, term, " ", element("dd", {}, meaning));
    });
  return element("dl", { className: "key" }, ...entries);
}

// Add a listing's table to the page. Return the function that shows and counts a query's matches.
function addListing(parent, listing, items, openItem) {
  const state = { query: "", only: null, column: 0, direction: 0, rows: [], shown: 0 };
  const [table, title] = [emptyTable(listing), element("h3")];
  const more = button("Show more", () => showRows(MORE_ROWS), "more");
  const save = saveButton(`${listing.noun} look-up`, () => listing.wholeTable(items));
  const head = element("div", { className: "table-head" }, title, save);
  const frame = element("div", { className: "frame" }, table);
  const box = element("div", { className: "table" }, head, frame, more, columnKey(listing));

  function showRows(count) {
    const opensFirst = state.query || listing !== items;
    for (const row of state.rows.slice(state.shown, state.shown + count)) {
      const isOpen = Boolean(opensFirst) && row === state.rows[0];
      table.tBodies[0].append(...tableRows(listing, row, { items, openItem, isOpen }));
    }
    state.shown += count;
    more.hidden = state.shown >= state.rows.length;
    fitTable(table);
  }

  function update(changes) {
    const { query, only, column, direction } = Object.assign(state, changes, { shown: 0 });
    state.rows = listing.sorted(only ?? listing.matching(query), query, column, direction);
    const counts = [state.rows.length, listing.ids.length].map(FORMATS.count.format);
    title.textContent = `By ${listing.noun}: ${query ? counts.join(" of ") : counts[1]}`;
    box.hidden = !state.rows.length;
    table.tBodies[0].replaceChildren();
    showRows(FIRST_ROWS);
    return state.rows.length;
  }

  parent.append(box);
  makeSortable(table, (column, direction) => update({ column, direction }));
  keepFitting(table);
  return (query, only) => update({ query, only });
}

async function startLookup(section) {
  const [input, status] = section.querySelectorAll("input, [role=status]");
  const listings = await unpack(section.querySelector("script").textContent);
  const parent = section.querySelector(".listings");
  const views = listings.map((listing) => addListing(parent, listing, listings[0], openItem));
  let waiting;

  function showMatches(item = null) {
    const query = input.value.trim();
    const only = (at) => (item === null ? null : at === 0 ? [item] : []);
    const found = views.reduce((sum, show, at) => sum + show(query, only(at)), 0);
    const matches = found ? `Found: ${FORMATS.count.format(found)}` : "Nothing matches.";
    status.textContent = query && matches;
    section.dataset.query = query;
  }

  // By its row and not by its name, which another item may share.
  function openItem(item) {
    clearTimeout(waiting);
    input.value = listings[0].names[item];
    showMatches(item);
    input.focus();
  }

  input.addEventListener("input", () => {
    clearTimeout(waiting);
    waiting = setTimeout(() => showMatches(), TYPING_PAUSE);
  });
  showMatches();
}

for (const section of document.querySelectorAll(".lookup")) startLookup(section);

// Save rows as a CSV file in which a spreadsheet finds no formula.
import { button, element } from "./dom.js";

const PLAIN_NUMBER = /^-?\d+(\.\d+)?%?$/;
// A spreadsheet may also start a new cell after a semicolon, a tab or a line break.
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function csvCell(value) {
  if (typeof value !== "string" || PLAIN_NUMBER.test(value)) return value ?? "";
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

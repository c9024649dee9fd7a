// The look-up's data: one table of items, groups or users, held as columns.
import { compare } from "./tables.js";

const UNKNOWN_ITEM = -1; // lower numbers only pad a short list

// Search ignores case and accents.
function plain(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

export class Listing {
  constructor({ noun, ids, names, fields, lists }) {
    Object.assign(this, { noun, ids, names: names ?? ids });
    const heading = noun[0].toUpperCase() + noun.slice(1);
    this.columns = [
      { heading, values: this.names, searched: true },
      ...(names ? [{ heading: "Id", values: ids, searched: true }] : []),
      ...fields.map(({ labels, values, ...field }) =>
        labels
          ? { ...field, values: values.map((code) => labels[code]) }
          : { ...field, values, numeric: true },
      ),
    ];
    this.lists = lists.map(({ heading, rows, items }) => ({
      heading,
      byRow: new Map(rows.map((row, at) => [row, items[at]])),
    }));
  }

  // Return the rows that hold every word of a query.
  matching(query) {
    const rows = Array.from(this.ids.keys());
    const words = plain(query).match(/\S+/g);
    if (!words) return rows;
    const searched = this.columns.filter((column) => column.searched);
    this.texts ??= rows.map((row) => plain(searched.map(({ values }) => values[row]).join("\n")));
    return rows.filter((row) => words.every((word) => this.texts[row].includes(word)));
  }

  // Sort rows by a column. With none, exact matches come first, then the largest first number.
  sorted(rows, query, column, direction) {
    const { values } = direction ? this.columns[column] : this.columns.find((c) => c.numeric);
    rows.sort((a, b) => compare(values[a], values[b], direction || -1));
    const wanted = plain(query.trim());
    if (direction || !wanted) return rows;
    const isExact = (row) => `\n${this.texts[row]}\n`.includes(`\n${wanted}\n`);
    return [...rows.filter(isExact), ...rows.filter((row) => !isExact(row))];
  }

  // Return a row's lists, with the names that `items` has for their entries.
  listsOf(row, items) {
    const name = (item) => (item === UNKNOWN_ITEM ? "(not in the catalogue)" : items.names[item]);
    return this.lists
      .filter(({ byRow }) => byRow.has(row))
      .map(({ heading, byRow }) => {
        const entries = byRow.get(row).filter((item) => item >= UNKNOWN_ITEM);
        return { heading, entries, names: entries.map(name) };
      });
  }

  // Return the headings and every row, as they are saved.
  wholeTable(items) {
    const headings = [...this.columns, ...this.lists].map(({ heading }) => heading);
    const rows = this.ids.map((_, row) => {
      const lists = new Map(this.listsOf(row, items).map((list) => [list.heading, list.names]));
      const joined = this.lists.map(({ heading }) => lists.get(heading)?.join(" | "));
      return [...this.columns.map(({ values }) => values[row]), ...joined];
    });
    return [headings, ...rows];
  }
}

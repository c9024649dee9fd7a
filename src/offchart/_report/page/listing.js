// The look-up's data: one table of items, groups or users, held as columns.
import { compare } from "./tables.js";

const UNKNOWN_ITEM = -1; // lower numbers only pad a short list

// Letters that have no accent to drop, and signs that stand for letters, as in Ke$ha and P!nk.
const SPELLED_OUT = {
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  þ: "th",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ı: "i",
  ħ: "h",
  ŧ: "t",
  ς: "σ",
  $: "s",
  "!": "i",
  "&": " and ",
};
const TO_SPELL_OUT = /[øłđðþßæœıħŧς&]|(?<=[a-z])[$!](?=[a-z])/g;
const SMALL_WORDS = new Set(["the", "and", "by"]);

// Return a text's words without what people type differently: case, accents and punctuation.
function wordsOf(text) {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.replace(TO_SPELL_OUT, (sign) => SPELLED_OUT[sign]).match(/[\p{L}\p{N}]+/gu);
  return words ?? [plain]; // a name such as "!!!" is all punctuation
}

function mainWords(text) {
  const words = wordsOf(text);
  const main = words.filter((word) => !SMALL_WORDS.has(word));
  return main.length ? main : words;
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
    if (!query) return rows;
    const words = mainWords(query);
    // A name's words are run together, so that "acdc" finds AC/DC.
    const runTogether = (text) => wordsOf(text).join("");
    this.texts ??= rows.map((row) => this.searchedIn(row).map(runTogether).join("\n"));
    return rows.filter((row) => words.every((word) => this.texts[row].includes(word)));
  }

  searchedIn(row) {
    return this.columns.filter(({ searched }) => searched).map(({ values }) => values[row]);
  }

  // Sort rows by a column. With none, exact matches come first, then the largest first number.
  sorted(rows, query, column, direction) {
    const { values } = direction ? this.columns[column] : this.columns.find((c) => c.numeric);
    rows.sort((a, b) => compare(values[a], values[b], direction || -1));
    if (direction || !query) return rows;
    const wanted = mainWords(query).join("");
    const closeness = (row) => {
      const texts = this.searchedIn(row);
      if (texts.includes(query)) return 2;
      return Number(texts.some((text) => mainWords(text).join("") === wanted));
    };
    const ranked = rows.map((row) => [closeness(row), row]);
    return ranked.sort(([a], [b]) => b - a).map(([, row]) => row);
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

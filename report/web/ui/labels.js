/* Shortens names so that they can still be told apart: what is left out is what they share. */

/** @typedef {Map<string, Branches>} Branches The words that can come next, and "" for the end. */

/** A word takes the digits and the punctuation that follow it. */
const WORD = /(?:\p{Lu}?\p{Ll}{1,12}|\p{Lu}{1,12}|.)\d*[^\p{L}\d]{0,2}/gsu;
const LEAST_LETTERS = 3;

/** @type {(name: string) => string[]} */
const wordsOf = (name) => name.match(WORD) ?? [];

/** @type {(words: string[], kept: Set<number>) => string} With one "…" for each gap. */
const spell = (words, kept) =>
  words.map((word, at) => (kept.has(at) ? word : !at || kept.has(at - 1) ? "…" : "")).join("");

/**
 * The longest start of the text that fits, or "" if that is too short to read.
 * @type {(text: string, fits: (label: string) => boolean) => string}
 */
export function cutToFit(text, fits) {
  if (fits(text)) return text;
  const letters = [...text];
  let label = "";
  for (
    let length = LEAST_LETTERS + Number(text.startsWith("…"));
    length < letters.length;
    length++
  ) {
    const longer = `${letters.slice(0, length).join("")}…`;
    if (!fits(longer)) break;
    label = longer;
  }
  return label;
}

export class Labels {
  /** @type {Branches} */
  #first = new Map();

  /** @param {Iterable<string>} names Those that are shown together. */
  constructor(names) {
    for (const name of new Set(names)) {
      let next = this.#first;
      for (const word of [...wordsOf(name), ""]) {
        const following = next.get(word) ?? new Map();
        next.set(word, following);
        next = following;
      }
    }
  }

  /** @type {(words: string[]) => number[]} Those at which other names part from it, last first. */
  #forksOf(words) {
    /** @type {Branches | undefined} */
    let next = this.#first;
    const forks = [];
    for (const [at, word] of words.entries()) {
      if (next && next.size > 1) forks.unshift(at);
      next = next?.get(word);
    }
    return forks;
  }

  /** @type {(name: string, fits: (label: string) => boolean) => string} May be "". */
  fit(name, fits) {
    if (fits(name)) return name;
    const words = wordsOf(name);
    const forks = this.#forksOf(words);
    const [last = 0] = forks;
    if (!last || fits(`${words.slice(0, last + 1).join("")}…`)) return cutToFit(name, fits);
    /** @type {Set<number>} */
    const kept = new Set();
    const after = [...words.keys()].slice(last);
    for (const at of new Set([...forks, ...after, ...words.keys()])) {
      if (fits(spell(words, new Set([...kept, at])))) kept.add(at);
      else if (!kept.size) return cutToFit(`…${words.slice(last).join("")}`, fits);
      else if (!forks.includes(at)) break;
    }
    return spell(words, kept);
  }

  /** @type {(name: string, letters: number) => string} */
  shorten(name, letters) {
    return this.fit(name, (label) => label.length <= letters);
  }
}

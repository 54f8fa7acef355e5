// Which treatments the standing exclusions cover. The API says so only in a new answer, and asking for one changes the
// chart. So this follows src/decision/ingredients.rs, and a browser test holds the two together.

/** The API takes two treatments for one where they differ only in letter case or spacing. */
export const folded = (name) => name.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

/** "Donepezil_5mg" has the words donepezil and 5mg, and "AZT300" azt and 300. A full stop counts only inside a word. */
function words(name) {
  const split = folded(name).replace(/(?<=[\p{Alpha}\p{N}.]{2}\p{Alpha})(?=\p{N})/gu, " ");
  const found = split.split(/[^\p{Alpha}\p{N}.]+/u).map((word) => word.replace(/^\.+|\.+$/g, ""));
  return found.filter(Boolean).join(" ");
}

const parsed = (text) => ({ text, words: words(text) });
const holds = (name, part) => name.text === part.text || (part.words && ` ${name.words} `.includes(` ${part.words} `));

/** The set of the program's treatments that hold an excluded name, plainly or through any chain of entries. */
export function coveredTreatments({ treatments, ingredients = {}, medications = {} }, exclusions) {
  const entries = [ingredients, medications].flatMap(Object.entries);
  const table = entries.map(([name, parts]) => [parsed(name), parts.map(parsed)]);
  const carriers = new Set(exclusions.map(parsed));
  // A set's loop also reaches what is added during it.
  for (const carrier of carriers) {
    for (const [name, parts] of table) if (parts.some((part) => holds(part, carrier))) carriers.add(name);
  }
  const isCovered = (name) => [...carriers].some((carrier) => holds(name, carrier));
  return new Set(treatments.map(parsed).filter(isCovered).map(({ text }) => text));
}

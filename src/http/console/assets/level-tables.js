// Each option's chance of each level, for the outcomes that are ordered scales.

import { chance } from "./format.js";
import { estimate } from "./outcomes.js";
import { disclosure, table } from "./widgets.js";

export const levelTables = (options, outcomes) => outcomes.map((it) => it.levels && levelTable(options, it));

function levelTable(options, outcome) {
  const shares = (option) => estimate(option, outcome).level_probabilities;
  // An earlier model's answer may be on other levels.
  if (options.some((option) => shares(option)?.length !== outcome.levels.length)) return null;
  const level = (label, index) => ({ label, numeric: true, cell: (option) => chance(shares(option)[index]) });
  const columns = [{ label: "Treatment", cell: ({ treatment }) => treatment }, ...outcome.levels.map(level)];
  const node = disclosure(`Chance of each level of ${outcome.name}`, table(columns, options));
  node.open = !outcome.isSecondary;
  return node;
}

// Each outcome's kind, as it was found or declared.

import { el } from "./dom.js";
import * as format from "./format.js";
import { outcomesOf } from "./outcomes.js";
import { badge, table } from "./widgets.js";

export function outcomeTable(schema) {
  const columns = [
    { label: "Outcome", cell: ({ name, isSecondary }) => [name, isSecondary && badge("secondary")] },
    { label: "Kind", cell: kind },
    { label: "Goal", cell: format.direction },
    { label: "Values", cell: values },
  ];
  return table(columns, outcomesOf(schema));
}

const kind = ({ type, declared }) => [format.KINDS[type], declared === false && el("small", "Found from the values")];

function values(outcome) {
  if (format.isYesNo(outcome)) return [`${outcome.no} or ${outcome.yes}`, el("small", `Yes is “${outcome.yes}”`)];
  if (outcome.levels) return outcome.levels.join(" < ");
  const event = format.isTime(outcome) && `Event: ${outcome.event}. Horizon: ${format.horizon(outcome)}.`;
  return [format.span(outcome), event && el("small", event)];
}

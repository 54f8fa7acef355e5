// The fields of an upload that say what kind of outcome a column is.

import { Problem } from "./api.js";
import { numberField, selectField, textField } from "./fields.js";
import { KINDS } from "./format.js";

/**
 * The main outcome's, or with a `name` a secondary one's, whose event is among `columns`.
 * `update(hasEvent)` shows those that the kind needs, and `read(values)` gives pairs for the query.
 */
export function outcomeSettings(name, columns) {
  const isMain = name === undefined;
  const [suffix, prefix] = isMain ? ["", ""] : [`.${name}`, `${name}: `];
  const options = (parameter, label, more) => ({ name: parameter + suffix, label: prefix + label, ...more });
  const events = { choices: columns, blank: "", required: true };
  const kinds = { choices: Object.entries(KINDS), blank: "Detect" };
  const byParameter = {
    outcome_type: selectField(options("outcome_type", "Kind of outcome", kinds)),
    levels: textField(options("levels", "Levels", { hint: "Of a scale, lowest first: none, mild, severe" })),
    ...(!isMain && { event: selectField(options("event", "Event column", events)) }),
    event_horizon: numberField(options("event_horizon", "Horizon", { hint: "Time counts up to here. Optional" })),
    positive: textField(options("positive", "Value for “yes”", { hint: "Of two values, or of the event" })),
  };
  const { outcome_type: kind, levels, event, event_horizon: horizon, positive } = byParameter;

  function update(hasEvent) {
    const type = kind.read() ?? (hasEvent ? "time_to_event" : undefined);
    levels.node.hidden = ![undefined, "ordinal"].includes(type);
    horizon.node.hidden = type !== "time_to_event";
    positive.node.hidden = ![undefined, "yes_no", "time_to_event"].includes(type);
    if (event) event.node.hidden = horizon.node.hidden;
  }

  const read = (values) =>
    Object.entries(byParameter)
      .filter(([, field]) => values[field.name] !== undefined)
      .map(([parameter, field]) => [parameter, isMain ? values[field.name] : `${name}:${values[field.name]}`]);

  return { fields: Object.values(byParameter), update, read };
}

/** The refusal names the API's parameters. This says the same in the form's words, beside that outcome's kind. */
export function explainAmbiguity(error, secondary) {
  if (error.code !== "ambiguous_outcome") throw error;
  const name = secondary.find((it) => error.message.startsWith(JSON.stringify(it)));
  const [field, advice] = name
    ? [`outcome_type.${name}`, `choose ${KINDS.time_to_event} here`]
    : ["outcome_type", "give that column the role Event"];
  const finding = error.message.split("; if so")[0];
  throw new Problem(error.code, `${field}: ${finding}. If so, ${advice}. If not, choose Number`);
}

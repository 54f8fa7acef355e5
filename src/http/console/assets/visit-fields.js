// The fields of a visit, built from the program's schema.

import { fieldGrid, numberField, selectField } from "./fields.js";
import { count, span } from "./format.js";
import { OUTCOMES_PREFIX } from "./outcome-fields.js";
import { disclosure } from "./widgets.js";

const CONTEXT_PREFIX = "context.";
const FIRST_FEATURES = 12;

/** `earlier` are the visits before this one, whose values stand in for any that are left empty. */
export function contextFields({ features }, context = {}, earlier = []) {
  return features.map((feature) => {
    const valueIn = (known) => (Object.hasOwn(known, feature.name) ? (known[feature.name] ?? undefined) : undefined);
    const last = earlier.findLast((visit) => valueIn(visit.context) !== undefined);
    const options = {
      name: CONTEXT_PREFIX + feature.name,
      label: feature.name,
      hint: hint(feature, last && valueIn(last.context), earlier.length > 0),
    };
    const build = feature.type === "number" ? numberField : categoryField;
    const field = build({ ...options, value: valueIn(context) }, feature);
    return { ...field, feature: feature.name, initial: valueIn(context) };
  });
}

function categoryField(options, { values }) {
  // A stored value that training never saw must survive an edit of the other fields.
  const choices = [...new Set([...values, options.value ?? values[0]])].map((value) => [value, String(value)]);
  return selectField({ ...options, choices, blank: "" });
}

function hint(feature, last, hasHistory) {
  if (feature.is_last_outcome && hasHistory) return "Empty: the last outcome";
  if (last !== undefined) return `Last: ${last}`;
  return feature.type === "number" && `Seen: ${span(feature)}`;
}

export function contextLayout(fields) {
  const rest = fields.slice(FIRST_FEATURES);
  return [
    fields.length > 0 && fieldGrid(fields.slice(0, FIRST_FEATURES)),
    rest.length > 0 && disclosure(count(rest.length, "more feature"), fieldGrid(rest)),
  ];
}

/** The API confirms a feature, or a secondary outcome, by its bare name. */
export const confirmedNames = (fieldNames) =>
  fieldNames.map((name) => name.slice([CONTEXT_PREFIX, OUTCOMES_PREFIX].find((it) => name.startsWith(it))?.length));

export function treatmentField({ treatments }, value) {
  const known = [...new Set([...treatments, value ?? "other"])].filter((name) => name !== "other");
  const choices = [...known, ["other", "other (not in this list)"]];
  const options = { name: "treatment", label: "Treatment given", required: true };
  return selectField({ ...options, choices, value, blank: value ? undefined : "" });
}

// Weights, which say how many units of the main outcome one unit of another is worth.

import { Problem } from "./api.js";
import { el } from "./dom.js";
import { fieldGrid, numberField } from "./fields.js";
import { isYesNo, listed } from "./format.js";
import { estimate, member } from "./outcomes.js";

const sign = ({ goal }) => (goal === "minimize" ? -1 : 1);
const unit = (outcome) => (isYesNo(outcome) ? `${outcome.name} being ${outcome.yes}` : `a unit of ${outcome.name}`);

export const weightsText = (weights) => listed(Object.entries(weights).map(([name, weight]) => `${name} ${weight}`));

export const sameWeights = (secondary, some, others) =>
  secondary.every(({ name }) => member(some, name) === member(others, name));

/** The options of an answer, ranked as the server would rank them with other weights. */
export function reweighed({ options, weights: used }, secondary, weights) {
  const shift = (option, outcome) =>
    (weights[outcome.name] - used[outcome.name]) * sign(outcome) * estimate(option, outcome).expected_outcome;
  return options
    .map((option) => ({ ...option, utility: secondary.reduce((sum, it) => sum + shift(option, it), option.utility) }))
    .sort((a, b) => Boolean(a.extrapolated) - Boolean(b.extrapolated) || b.utility - a.utility);
}

export function weightField(outcome, main, options) {
  const field = numberField({
    name: `weights.${outcome.name}`,
    label: `Weight of ${outcome.name}`,
    hint: `What ${unit(outcome)} is worth, where ${unit(main)} is worth 1`,
    mentions: [JSON.stringify(outcome.name)],
    ...options,
  });

  function read() {
    const weight = field.read();
    if (weight < 0) throw new Problem("invalid_weight", "Enter 0 or more. The goal gives the sign.");
    return weight;
  }

  return { ...field, read, outcome: outcome.name };
}

/** A field for each secondary outcome. `read(values)` leaves out the empty ones, and is undefined if all are. */
export function weightFields({ outcome: main, secondary = [] }, { weights, defaults, placeholder, required } = {}) {
  const fields = secondary.map((outcome) => {
    const [value, fallback] = [weights, defaults].map((it) => member(it, outcome.name));
    return weightField(outcome, main, { value, placeholder: fallback ?? placeholder, required });
  });

  function read(values) {
    const given = fields.filter(({ name }) => values[name] !== undefined);
    return given.length > 0 ? Object.fromEntries(given.map(({ outcome, name }) => [outcome, values[name]])) : undefined;
  }

  return { fields, read, node: fields.length > 0 && el("div", fieldGrid(fields)) };
}

/** A planner has made its plans with the weights of its training, and takes no others. */
export const hasFixedWeights = ({ training: { method = "seq_gsm" } }) => method !== "seq_gsm";

/** The same, for a model's description. They start from those of its training. */
export function modelWeightFields(description, options) {
  const { schema, training } = description;
  if (hasFixedWeights(description)) return { fields: [], read: () => training.weights };
  return weightFields(schema, { weights: training.weights, ...options });
}

// The fields that name a policy for an evaluation.

import { Problem } from "./api.js";
import { selectField, textField } from "./fields.js";
import { shortId } from "./format.js";

const TABLE = "table";
const EXAMPLE = '{"feature": "stage", "chances": {"1": {"a": 0.8, "b": 0.2}}}';

/** Each value is `{model}` or `{policy}`, as a request has it. */
export const policyChoices = (models, treatments) => [
  ...models.map((model) => [{ model }, `Model ${shortId(model)}`]),
  ...treatments.map((always) => [{ policy: { always } }, `Always ${always}`]),
  [{ policy: "uniform" }, "Any treatment, each as likely"],
  [TABLE, "A table of chances"],
];

/** A choice, and a box that shows while a table is chosen. `read` takes the form's values. */
export function policyFields(options) {
  const choice = selectField(options);
  const text = textField({ name: `${options.name}.table`, label: `${options.label}: the table`, hint: EXAMPLE });
  const isTable = () => choice.read() === TABLE;

  function readTable() {
    try {
      return isTable() ? JSON.parse(text.read()) : undefined;
    } catch {
      throw new Problem("wrong_type", "Enter JSON, as in the example.");
    }
  }

  text.node.hidden = true;
  choice.control.addEventListener("change", () => (text.node.hidden = !isTable()));
  return {
    fields: [choice, { ...text, read: readTable }],
    read: (values) => (isTable() ? { policy: { table: values[text.name] } } : values[choice.name]),
  };
}

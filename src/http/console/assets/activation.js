// Changes what a program serves: its model, or how it chooses.

import { getProgram, path, Problem, put } from "./api.js";
import { formDialog } from "./dialog.js";
import { fieldGrid, numberField, selectField, textField } from "./fields.js";
import { shortId } from "./format.js";
import { go, links } from "./links.js";
import { member } from "./outcomes.js";
import { modelWeightFields, sameWeights, weightFields } from "./weights.js";
import { announce } from "./widgets.js";

const SELECTIONS = [
  ["sampling", "Sampling: explores while it is unsure"],
  ["greedy", "Greedy: always the first option"],
  ["information", "Information: explores where it learns most"],
];

/** The settings that are left out stay as the program has them. */
const activate = (name, changes) => put(path`/admin/programs/${name}`, changes).catch(explainLoosening);

/** The refusal names two ways on, and the console has a field for neither. */
function explainLoosening(error) {
  if (error.code !== "loosens_exclusion") throw error;
  const detail = error.message.replaceAll("`", "");
  throw new Problem(error.code, `nothing was changed: ${detail}. That can be done only through the API`);
}

function done({ name, model }) {
  announce(`${name} serves model ${shortId(model)}.`);
  go(links.monitoring(name));
}

function switchDialog(model, program, weights, options) {
  formDialog({
    ...options,
    fields: [{ ...program, codes: ["invalid_name", "incompatible_model", "model_changes"] }, ...weights.fields],
    layout: [program.node, weights.node],
    submit: (values, confirmed) =>
      activate(values.program, { model, accept_changes: confirmed.length > 0, weights: weights.read(values) }),
    done,
  });
}

export function activateDialog(model, description, programs, value) {
  const weights = modelWeightFields(description, { required: true });
  const typed = new Set();
  const suggestions = programs.map(({ name }) => name);
  const field = textField({ name: "program", label: "Program", required: true, suggestions, value });

  function explain() {
    const existing = programs.find(({ name }) => name === field.control.value.trim());
    const replaces = existing && `It replaces model ${shortId(existing.model)} at once, and keeps the settings.`;
    field.showHint(replaces ?? "A new name creates a program: letters, digits, - and _.");
    for (const { outcome, control } of weights.fields.filter((weight) => !typed.has(weight))) {
      control.value = member(existing?.weights, outcome) ?? member(description.training.weights, outcome) ?? "";
    }
  }

  weights.fields.forEach((weight) => weight.control.addEventListener("input", () => typed.add(weight)));
  field.control.addEventListener("input", explain);
  explain();
  switchDialog(model, field, weights, { title: `Activate model ${shortId(model)}`, label: "Activate" });
}

/** A model that was deleted has no description, and the server says so. */
export function rollBackDialog({ name, weights: present }, model, description = { schema: {}, training: {} }) {
  const start = { ...description.training.weights, ...present };
  const weights = modelWeightFields(description, { weights: start, required: true });
  switchDialog(model, selectField({ name: "program", label: "Program", choices: [name] }), weights, {
    title: `Roll back to model ${shortId(model)}?`,
    text: "The next recommendation comes from that model. Patients and settings stay.",
    label: "Roll back",
  });
}

export function settingsDialog(program) {
  const { name, selection, draws, min_support: support } = program;
  const fields = [
    selectField({ name: "selection", label: "Selection", choices: SELECTIONS, value: selection }),
    numberField({ name: "draws", label: "Draws", value: draws, hint: "More explore less. Empty: the model's own" }),
    numberField({ name: "min_support", label: "Fewest training visits", value: support, required: true }),
  ];
  const weights = weightFields(program.fixed_weights ? {} : program, { weights: program.weights, required: true });

  async function submit(values) {
    // A null returns the draws to the model's own.
    const changes = fields.map((field) => field.name).filter((key) => values[key] !== program[key]);
    const settings = Object.fromEntries(changes.map((key) => [key, values[key] ?? null]));
    const chosen = weights.read(values);
    if (chosen && !sameWeights(program.secondary, chosen, program.weights)) settings.weights = chosen;
    // The model is read afresh, or a page that was left open would undo someone's switch.
    return activate(name, { model: (await getProgram(name)).model, ...settings });
  }

  formDialog({
    title: `How ${name} chooses`,
    text: "A planner never explores, and ignores the selection and the draws.",
    fields: [...fields, ...weights.fields],
    layout: [fields[0].node, fieldGrid(fields.slice(1)), weights.node],
    label: "Save settings",
    submit,
    done,
  });
}

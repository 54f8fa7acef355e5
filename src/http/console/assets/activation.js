// Changes what a program serves: its model, or how it chooses.

import { getAll, path, put } from "./api.js";
import { formDialog } from "./dialog.js";
import { fieldGrid, numberField, selectField, textField } from "./fields.js";
import { shortId } from "./format.js";
import { go, links } from "./links.js";
import { announce } from "./widgets.js";

const SELECTIONS = [
  ["sampling", "Sampling: explores while it is unsure"],
  ["greedy", "Greedy: always the first option"],
  ["information", "Information: explores where it learns most"],
];

/** The API resets the settings that are left out, so those that the program has now are sent again. */
async function activate(name, changes) {
  const { model, selection, draws, min_support } = (await getAll("/v1/programs")).find((it) => it.name === name) ?? {};
  return put(path`/admin/programs/${name}`, { model, selection, draws, min_support, ...changes });
}

function done({ name, model }) {
  announce(`${name} serves model ${shortId(model)}.`);
  go(links.monitoring(name));
}

function switchDialog(model, program, options) {
  formDialog({
    ...options,
    fields: [{ ...program, codes: ["invalid_name", "incompatible_model", "model_changes"] }],
    submit: (values, confirmed) => activate(values.program, { model, accept_changes: confirmed.length > 0 }),
    done,
  });
}

export function activateDialog(model, programs, value) {
  const suggestions = programs.map(({ name }) => name);
  const field = textField({ name: "program", label: "Program", required: true, suggestions, value });

  function explain() {
    const existing = programs.find(({ name }) => name === field.control.value.trim());
    const replaces = existing && `It replaces model ${shortId(existing.model)} at once, and keeps the settings.`;
    field.showHint(replaces ?? "A new name creates a program: letters, digits, - and _.");
  }

  field.control.addEventListener("input", explain);
  explain();
  switchDialog(model, field, { title: `Activate model ${shortId(model)}`, label: "Activate" });
}

export function rollBackDialog({ name }, model) {
  switchDialog(model, selectField({ name: "program", label: "Program", choices: [name] }), {
    title: `Roll back to model ${shortId(model)}?`,
    text: "The next recommendation comes from that model. Patients and settings stay.",
    label: "Roll back",
  });
}

export function settingsDialog({ name, selection, draws, min_support: support }) {
  const fields = [
    selectField({ name: "selection", label: "Selection", choices: SELECTIONS, value: selection }),
    numberField({ name: "draws", label: "Draws", value: draws, hint: "More explore less. Empty: the model's own" }),
    numberField({ name: "min_support", label: "Fewest training visits", value: support, required: true }),
  ];
  formDialog({
    title: `How ${name} chooses`,
    text: "A planner never explores, and ignores the selection and the draws.",
    fields,
    layout: [fields[0].node, fieldGrid(fields.slice(1))],
    label: "Save settings",
    submit: (values) => activate(name, values),
    done,
  });
}

// Changes what a program serves: its model, or how it chooses.

import { getProgram, path, Problem, put } from "./api.js";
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

export function settingsDialog(program) {
  const { name, selection, draws, min_support: support } = program;
  const fields = [
    selectField({ name: "selection", label: "Selection", choices: SELECTIONS, value: selection }),
    numberField({ name: "draws", label: "Draws", value: draws, hint: "More explore less. Empty: the model's own" }),
    numberField({ name: "min_support", label: "Fewest training visits", value: support, required: true }),
  ];

  async function submit(values) {
    // A null returns the draws to the model's own.
    const changes = Object.entries(values).filter(([key, value]) => value !== program[key]);
    const settings = Object.fromEntries(changes.map(([key, value]) => [key, value ?? null]));
    // The model is read afresh, or a page that was left open would undo someone's switch.
    return activate(name, { model: (await getProgram(name)).model, ...settings });
  }

  formDialog({
    title: `How ${name} chooses`,
    text: "A planner never explores, and ignores the selection and the draws.",
    fields,
    layout: [fields[0].node, fieldGrid(fields.slice(1))],
    label: "Save settings",
    submit,
    done,
  });
}

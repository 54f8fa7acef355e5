// The forms that start jobs.

import { post } from "./api.js";
import { formDialog } from "./dialog.js";
import { el, fill } from "./dom.js";
import { fieldGrid, nodesOf, numberField, selectField, textField } from "./fields.js";
import { METHODS } from "./format.js";
import { go, links } from "./links.js";
import { policyChoices, policyFields } from "./policy-fields.js";
import { modelWeightFields, weightFields } from "./weights.js";

export async function startJob(kind, request) {
  go(links.job((await post(`/admin/${kind}`, request)).id));
}

const seedField = () => numberField({ name: "seed", label: "Seed", placeholder: "0" });
const sourceField = (label, choices) =>
  selectField({ name: "source", label, choices, required: true, codes: ["schema_mismatch"] });

/** `sources`, here and below, are choices from sources.js. */
export function trainDialog(sources) {
  const source = sourceField("Train on", sources);
  const hint = "A planner suits a disease where one treatment can spoil the later ones.";
  const method = selectField({ name: "method", label: "Method", choices: Object.entries(METHODS), hint });
  const latent = selectField({ name: "latent", label: "Latent", choices: ["mixture", "discrete", "continuous"] });
  const seed = seedField();
  const hasLatent = () => method.read() === "seq_gsm";
  method.control.addEventListener("change", () => (latent.node.hidden = !hasLatent()));
  const [fields, weighing] = [[source, method, latent, seed], el("div")];
  let weights;

  function offerWeights() {
    const [, , outcomes = {}] = sources[source.control.selectedIndex];
    weights = weightFields(outcomes, { placeholder: "Only a planner needs it" });
    fields.splice(fields.indexOf(seed) + 1, Infinity, ...weights.fields);
    fill(weighing, weights.node);
    weighing.hidden = !weights.node;
  }

  const settings = (values) => ({ method: values.method, latent: values.latent, seed: values.seed });
  source.control.addEventListener("change", offerWeights);
  offerWeights();
  formDialog({
    title: "Train a model",
    text: "Training never changes what is served.",
    fields,
    layout: [source.node, method.node, fieldGrid(latent, seed), weighing],
    label: "Train",
    submit: (values) => startJob("train", { ...values.source, ...settings(values), weights: weights.read(values) }),
  });
}

const valuesOf = (fields, values) => Object.fromEntries(fields.map(({ name }) => [name, values[name]]));

export function simulateDialog(model, sources, description) {
  const weights = modelWeightFields(description, { placeholder: "The simulator's own" });
  const source = sourceField("Patients from", sources);
  const settings = [
    numberField({ name: "patients", label: "Patients", value: 200 }),
    numberField({ name: "rounds", label: "Visits each", placeholder: "The simulator's own" }),
    seedField(),
  ];
  formDialog({
    title: "Simulate",
    text: "This model and the baselines treat the same made-up patients.",
    fields: [source, ...settings, ...weights.fields],
    layout: [source.node, fieldGrid(settings), weights.node],
    label: "Simulate",
    submit: (values) =>
      startJob("simulate", { model, ...values.source, ...valuesOf(settings, values), weights: weights.read(values) }),
  });
}

/** `others` are the ids of other models with the same outcome. */
export function evaluateDialog(model, sources, description, others) {
  const { treatments } = description.schema;
  const weights = modelWeightFields(description, { required: true });
  const source = sourceField("Records", sources);
  const policy = policyFields({ name: "policy", label: "Policy", choices: policyChoices([model], treatments) });
  const against = policyFields({
    name: "against",
    label: "Against",
    hint: "The result has the difference between the two, on the same patients.",
    blank: "The care that was given",
    choices: policyChoices([...others, model], treatments),
  });
  const policies = [...policy.fields, ...against.fields];
  const afterEnd = textField({
    name: "after_end",
    label: "Count a visit that never came as",
    hint: "An outcome, or “censored”. Needed if histories differ in length, so that leaving early is no success.",
    suggestions: ["censored"],
  });
  const settings = [
    numberField({ name: "horizon", label: "Visits that count", placeholder: "All" }),
    numberField({ name: "discount", label: "Discount", placeholder: "1" }),
    selectField({ name: "selection", label: "Selection", choices: ["sampling", "greedy", "information"] }),
    numberField({ name: "draws", label: "Draws", placeholder: "The model's own" }),
    numberField({ name: "min_support", label: "Fewest training visits", placeholder: "20" }),
  ];
  const numberOrWord = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
  formDialog({
    title: "Evaluate",
    text: "Estimates from past records what this model, or a fixed policy, would have earned.",
    fields: [source, ...policies, afterEnd, ...settings, ...weights.fields],
    layout: [source.node, nodesOf(policies), fieldGrid(settings), weights.node, afterEnd.node],
    label: "Evaluate",
    submit: (values) =>
      startJob("evaluate", {
        ...values.source,
        ...policy.read(values),
        ...valuesOf(settings, values),
        weights: weights.read(values),
        against: against.read(values),
        after_end: numberOrWord(values.after_end),
      }),
  });
}

export function compareDialog(model, sources) {
  formDialog({
    title: "Compare with the active model",
    text: "Both models go through a program's recorded visits. Nothing that is served changes.",
    fields: [sourceField("Compare on", sources)],
    label: "Compare",
    submit: ({ source }) => startJob("compare", { model, ...source }),
  });
}

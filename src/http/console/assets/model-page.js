// One model's card, and what can be done with the model.

import { activateDialog } from "./activation.js";
import { get, getAll, path } from "./api.js";
import { deleteModel } from "./deletion.js";
import { el } from "./dom.js";
import { aim, method, shortId } from "./format.js";
import { compareDialog, evaluateDialog, simulateDialog } from "./job-dialogs.js";
import { links } from "./links.js";
import { outcomeTable } from "./outcome-table.js";
import { report } from "./report.js";
import { datasetChoice, loadSources, programChoice, simulatorChoice } from "./sources.js";
import { badge, button, card } from "./widgets.js";

export async function modelPage({ id }) {
  const [description, modelCard, { datasets, programs, simulators }, models] = await Promise.all([
    get(path`/admin/models/${id}`),
    report(path`/admin/models/${id}/card`),
    loadSources(),
    getAll("/admin/models"),
  ]);
  const { schema, training, synthetic, simulator } = description;
  const sharesOutcome = ({ outcome }) => outcome.name.toLowerCase() === schema.outcome.name.toLowerCase();
  const related = programs.filter(sharesOutcome);
  const records = [...datasets.filter(sharesOutcome).map(datasetChoice), ...related.map(programChoice)];
  const rivals = related.filter(({ model }) => model !== id).map(programChoice);
  const others = models.filter((other) => other.id !== id && sharesOutcome(other.schema)).map((other) => other.id);
  const active = programs.filter(({ model }) => model === id).map(({ name }) => badge(`active in ${name}`, "accent"));
  const ownFirst = simulators.toSorted((a, b) => (b.name === simulator) - (a.name === simulator));
  const offer = (label, dialog, sources, ...rest) =>
    sources.length > 0 && button(label, () => dialog(id, sources, ...rest));
  return {
    title: `Model ${shortId(id)}`,
    parent: { label: "Models", href: links.models },
    subtitle: el("span.chips", `${method(training)} · ${aim(schema.outcome)}`, active),
    synthetic,
    actions: [
      offer("Simulate", simulateDialog, ownFirst.map(simulatorChoice), description),
      offer("Evaluate", evaluateDialog, records, description, others),
      offer("Compare", compareDialog, rivals),
      button("Activate", () => activateDialog(id, description, programs), "primary"),
      button("Delete", () => deleteModel(id), "quiet"),
    ],
    content: [card({ title: "Outcomes" }, outcomeTable(schema)), modelCard],
  };
}

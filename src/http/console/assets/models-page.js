// Every model, the newest first.

import { getAll } from "./api.js";
import { el } from "./dom.js";
import { integer, method, moment, shortId } from "./format.js";
import { trainDialog } from "./job-dialogs.js";
import { links } from "./links.js";
import { datasetChoice, loadSources, programChoice, simulatorChoice } from "./sources.js";
import { badge, button, link, madeUpBadge, muted, table } from "./widgets.js";

export async function modelsPage() {
  const [models, { datasets, programs, simulators }] = await Promise.all([getAll("/admin/models"), loadSources()]);
  const sources = [...datasets.map(datasetChoice), ...programs.map(programChoice), ...simulators.map(simulatorChoice)];
  const serving = ({ id }) => programs.filter(({ model }) => model === id).map(({ name }) => badge(name, "accent"));
  const columns = [
    { label: "Model", cell: ({ id }) => link(links.model(id), shortId(id)) },
    { label: "Active in", cell: (model) => el("span.chips", serving(model)) },
    { label: "Outcome", cell: ({ schema }) => schema.outcome.name },
    { label: "Method", cell: ({ training }) => method(training) },
    { label: "Patients", numeric: true, cell: ({ card }) => integer(card.patients) },
    { label: "Trained on", cell: ({ synthetic, program }) => madeUpBadge(synthetic) || (program ?? "a table") },
    { label: "Added", cell: ({ created_at: time }) => moment(time) },
  ];
  models.sort((a, b) => new Date(b.created_at) - new Date(a.created_at));
  return {
    title: "Models",
    subtitle: "A model never changes. Read its card and test it before you activate it.",
    actions: button("Train a model", () => trainDialog(sources), "primary"),
    content: el("div.card", models.length > 0 ? table(columns, models) : muted("There is no model yet.")),
  };
}

// One dataset as it was read, and the way on to training.

import { get, path } from "./api.js";
import { deleteDataset } from "./deletion.js";
import * as format from "./format.js";
import { trainDialog } from "./job-dialogs.js";
import { links } from "./links.js";
import { outcomeTable } from "./outcome-table.js";
import { button, card, columns, figures, table, warningList } from "./widgets.js";

export async function datasetPage({ id }) {
  const dataset = await get(path`/admin/datasets/${id}`);
  const { patients, visits, outcome, treatments, features, warnings } = dataset;
  const title = `Dataset ${format.shortId(id)}`;
  const summary = figures(
    ["Patients", format.integer(patients)],
    ["Visits", format.integer(visits)],
    ["Outcome", format.measure(outcome), format.direction(outcome)],
  );
  return {
    title,
    parent: { label: "Data", href: links.datasets },
    actions: [
      button("Train a model", () => trainDialog([[{ dataset: id }, title, dataset]]), "primary"),
      button("Delete", () => deleteDataset(id), "quiet"),
    ],
    content: [
      card({ title: "As it was read" }, summary, outcomeTable(dataset), warningList(warnings)),
      columns(
        card({ title: "Treatments" }, treatmentTable(treatments, visits)),
        card({ title: "Features" }, featureTable(features)),
      ),
    ],
  };
}

function treatmentTable(treatments, total) {
  const columns = [
    { label: "Treatment", cell: ([name]) => name },
    { label: "Visits", numeric: true, cell: ([, visits]) => format.integer(visits) },
    { label: "Share", numeric: true, cell: ([, visits]) => format.percent(visits / total) },
  ];
  return table(columns, Object.entries(treatments));
}

function featureTable(features) {
  const columns = [
    { label: "Feature", cell: ({ name }) => name },
    { label: "Values", cell: (feature) => (feature.values ? format.listed(feature.values) : format.span(feature)) },
    { label: "Missing", numeric: true, cell: ({ missing }) => format.percent(missing) },
  ];
  return table(columns, features);
}

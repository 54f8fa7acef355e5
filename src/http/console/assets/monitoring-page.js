// How a live program is doing, and which models it has served.

import { rollBackDialog, settingsDialog } from "./activation.js";
import { get, getAll, getProgram, path } from "./api.js";
import { deleteProgram } from "./deletion.js";
import * as format from "./format.js";
import { links } from "./links.js";
import { member, outcomesOf } from "./outcomes.js";
import { dots, line, plot, whisker } from "./plot.js";
import { programFrame } from "./program-frame.js";
import { extent } from "./scale.js";
import { weightsText } from "./weights.js";
import { badge, button, card, columns, figures, link, muted, stack, table, warningList } from "./widgets.js";

const modelLink = (id) => link(links.model(id), format.shortId(id));

export async function monitoringPage({ name, isAdmin }) {
  const [program, found, { items: activations }, models] = await Promise.all([
    getProgram(name),
    get(path`/admin/programs/${name}/monitoring`),
    get("/admin/audit", { action: "activate", program: name }),
    getAll("/admin/models"),
  ]);
  const show = format.expectedFormat(program.outcome);
  return {
    ...programFrame(program, isAdmin),
    actions: button("Delete", () => deleteProgram(name, found.patients > 0), "quiet"),
    content: [
      card({ title: "In use" }, summary(found), censoringNote(program), warningList(found.warnings)),
      program.secondary && card({ title: "Secondary outcomes" }, secondaryTable(program.secondary, found.secondary)),
      columns(
        stack(
          card({ title: "Calibration" }, calibration(found.outcomes.calibration, program.outcome)),
          found.by_month.length > 0 && card({ title: "By month" }, monthTable(found.by_month, show)),
        ),
        stack(
          servingCard(program, activations, models),
          found.drift.length > 0 && card({ title: "Features against training" }, driftTable(found.drift)),
        ),
      ),
    ],
  };
}

function summary({ patients, visits, followed, outcomes: { count, bias, rmse } }) {
  return figures(
    ["Patients", format.integer(patients), format.count(visits, "visit")],
    ["Advice followed", format.percent(followed.share), `${followed.followed} of ${followed.recommendations}`],
    ["Error (RMSE)", format.number(rmse), format.count(count, "outcome")],
    ["Observed less predicted", format.number(bias?.value), bias && format.range([bias.low, bias.high])],
  );
}

const censoringNote = (program) =>
  outcomesOf(program).some(format.isTime) && muted("A censored time counts with the model's estimate of the rest.");

function secondaryTable(secondary, found) {
  const numeric = (label, text) => ({
    label,
    numeric: true,
    cell: (outcome) => text(member(found, outcome.name) ?? {}, format.expectedFormat(outcome)),
  });
  const difference = ({ value, low, high }) => `${format.number(value)} (${format.range([low, high])})`;
  const columns = [
    { label: "Outcome", cell: format.measure },
    numeric("Recorded", ({ count = 0 }) => format.integer(count)),
    numeric("Predicted", ({ predicted }, show) => show(predicted)),
    numeric("Observed", ({ observed }, show) => show(observed)),
    numeric("Observed less predicted", ({ bias }) => (bias ? difference(bias) : format.DASH)),
    numeric("Error (RMSE)", ({ rmse }) => format.number(rmse)),
  ];
  return table(columns, secondary);
}

function calibration(groups, outcome) {
  if (groups.length === 0) return muted("This needs more recommended visits with an outcome.");
  const domain = extent(groups.map(({ predicted, observed }) => [predicted, observed.low, observed.high]));
  const points = groups.map((it) => [it.predicted, it.observed.value, format.count(it.count, "outcome")]);
  const marks = (scales) => [
    line(scales, domain.map((end) => [end, end]), "series-rest.dashed"),
    groups.map(({ predicted, observed }) => whisker(scales, predicted, [observed.low, observed.high])),
    dots(scales, points),
  ];
  const title = `Observed ${format.measure(outcome)}`;
  return [
    plot({ title, height: 280, x: { domain, title: "Predicted" }, y: { domain }, marks }),
    muted("Each point is a group of visits. On the dashed line, outcomes came out as predicted."),
  ];
}

function monthTable(months, show) {
  const numeric = (label, key, text) => ({ label, numeric: true, cell: (month) => text(month[key]) });
  const columns = [
    { label: "Month", cell: ({ month }) => month },
    numeric("Advised", "recommendations", format.integer),
    numeric("Followed", "followed", format.integer),
    numeric("Outcomes", "outcomes", format.integer),
    numeric("Predicted", "predicted", show),
    numeric("Observed", "observed", show),
  ];
  return table(columns, months.toReversed());
}

function driftTable(drift) {
  const columns = [
    { label: "Feature", cell: ({ feature, drifted }) => [feature, drifted && badge("drifted", "warning")] },
    { label: "Shift", numeric: true, cell: ({ shift }) => (shift == null ? format.DASH : format.rough(shift)) },
    { label: "Missing", numeric: true, cell: ({ missing }) => format.percent(missing) },
    { label: "Missing in training", numeric: true, cell: (feature) => format.percent(feature.missing_in_training) },
  ];
  return [
    table(columns, drift.toSorted((a, b) => b.drifted - a.drifted)),
    muted("A number's shift is in training standard deviations; a category's is the share that has moved."),
  ];
}

function servingCard(program, activations, models) {
  // A change of settings is an activation too, of the same model.
  const switches = activations.filter(({ detail }) => detail.model !== detail.previous_model);
  const previous = switches[0]?.detail.previous_model;
  const aside = [
    button("Settings", () => settingsDialog(program), "quiet"),
    previous && button("Roll back", () => rollBackDialog(program, previous, models.find(({ id }) => id === previous))),
  ];
  const columns = [
    { label: "Model", cell: (it) => [modelLink(it.detail.model), it === switches[0] && badge("active", "accent")] },
    { label: "Activated", cell: ({ at }) => format.moment(at) },
    { label: "By", cell: ({ actor }) => actor },
  ];
  const settings = `Selection: ${program.selection}. A treatment needs ${program.min_support} training visits.`;
  const fixed = program.fixed_weights ? ", fixed in training" : "";
  const weights = program.weights && ` Weights${fixed}: ${weightsText(program.weights)}.`;
  return card({ title: "Model", aside }, table(columns, switches), muted(settings, weights));
}

// What each kind of job leaves behind.

import { activateDialog } from "./activation.js";
import { getAll } from "./api.js";
import { el } from "./dom.js";
import { form } from "./form.js";
import * as format from "./format.js";
import { startJob } from "./job-dialogs.js";
import { links } from "./links.js";
import { legend, line, plot } from "./plot.js";
import { report } from "./report.js";
import { extent } from "./scale.js";
import { button, card, columns, figures, link, linkButton, muted, notice, table } from "./widgets.js";

export async function jobResult(job) {
  const { kind, request, result, error } = job;
  const back = request.model && el("div", linkButton(links.model(request.model), "Back to the model"));
  if (error) return [failure(job), back];
  if (!result) return back;
  if (kind === "train") return trained(result);
  if (kind !== "compare") return [await report(result.report), back];
  return [comparison(result, ...(await Promise.all([getAll("/v1/programs"), getAll("/admin/models")]))), back];
}

export function lossCurve(losses) {
  const series = [["Training", "training", "series-0"], ["Validation", "validation", "series-1.dashed"]]
    .map(([label, key, style]) => {
      const points = losses.map((loss, index) => [index + 1, loss[key]]).filter(([, value]) => value != null);
      return { label, style, points };
    })
    .filter(({ points }) => points.length > 0);
  return losses.length > 1 && plot({
    title: "Loss",
    height: 260,
    gutter: 60,
    legend: legend(series.map(({ label, style }) => [label, style])),
    x: { domain: [1, losses.length], whole: true, title: "Step" },
    y: { domain: extent(losses.map(({ training, validation }) => [training, validation])) },
    marks: (scales) => series.map(({ points, style }) => line(scales, points, style)),
  });
}

function failure({ request, error }) {
  const leak = error.code === "leaking_feature" && error.detail.match(/^feature "(.*)" gives away/)?.[1];
  const submit = () => startJob("train", { ...request, confirmed: [...(request.confirmed ?? []), leak] });
  const overrule = leak && form({ label: "It is known before choosing: train again", kind: "plain", submit });
  return notice("error", el("p", format.sentence(error.detail)), overrule);
}

function trained({ model, patients, visits, summary = [], held_out: heldOut, baseline, subtypes = [] }) {
  const regression = baseline?.rmse != null && `Plain regression: ${format.number(baseline.rmse)}`;
  const aside = linkButton(links.model(model), "Read the model card", "primary");
  return card(
    { title: `Model ${format.shortId(model)}`, aside },
    figures(
      ["Patients", format.integer(patients)],
      ["Visits", format.integer(visits)],
      subtypes.length > 0 && ["Subtypes", subtypes.length],
      heldOut?.rmse != null && ["Held-out error (RMSE)", format.number(heldOut.rmse), regression],
    ),
    summary.slice(0, 2).map((sentence) => el("p", sentence)),
  );
}

const gainNote = ({ low, high }) => `${format.range([low, high])}; above zero favours the candidate`;

function comparison(result, programs, models) {
  const { program, active, candidate, changes, squared_error_gain: gain } = result;
  const description = models.find(({ id }) => id === candidate.model);
  const open = () => activateDialog(candidate.model, description, programs, program);
  const activate = description && button("Activate the candidate", open);
  const scores = [
    { label: "Model", cell: ([role, { model }]) => [`${role} `, link(links.model(model), format.shortId(model))] },
    { label: "Error (RMSE)", numeric: true, cell: ([, { rmse }]) => format.number(rmse) },
    { label: "Bias", numeric: true, cell: ([, { bias }]) => format.number(bias) },
    { label: "Matches the care given", numeric: true, cell: ([, side]) => format.percent(side.matches_care) },
  ];
  const switches = [
    { label: "Active", cell: ({ from }) => from },
    { label: "Candidate", cell: ({ to }) => to },
    { label: "Visits", numeric: true, cell: ({ visits }) => format.integer(visits) },
  ];
  return [
    card(
      { title: "Verdict", aside: activate },
      el("p", format.sentence(result.verdict)),
      figures(
        ["Visits", format.integer(result.visits), format.count(result.patients, "patient")],
        ["Same first option", format.percent(result.agreement)],
        gain && ["Gain in squared error", format.number(gain.value), gainNote(gain)],
      ),
    ),
    columns(
      card({ title: "Scores" }, table(scores, [["Active", active], ["Candidate", candidate]])),
      card({ title: "First options that change" }, changes.length > 0 ? table(switches, changes) : muted("None.")),
    ),
  ];
}

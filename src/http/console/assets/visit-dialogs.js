// Looking back at a visit, correcting it, and voiding it.

import { formDialog, readingDialog } from "./dialog.js";
import { fieldGrid, timeField } from "./fields.js";
import { outcomeFields } from "./outcome-fields.js";
import { outcomesOf } from "./outcomes.js";
import { timeOf } from "./patient-chart.js";
import { recommendation } from "./recommendation.js";
import { confirmedNames, contextFields, contextLayout, treatmentField } from "./visit-fields.js";
import { announce } from "./widgets.js";

export function reviewVisit({ program }, visit) {
  readingDialog(`Recommended at visit ${visit.visit}`, recommendation(visit.recommendation, program));
}

export function correctVisit(chart, visit, done) {
  const features = contextFields(chart.program, visit.context);
  const treatment = treatmentField(chart.program, visit.treatment);
  const outcomes = outcomeFields(outcomesOf(chart.program), visit);
  const at = timeField({ name: "at", label: "When", value: timeOf(visit), hint: visit.undated && "Empty: not known" });

  async function submit(values, confirmed) {
    // In a merge patch, null clears a member and one that is left out stays.
    const change = (name, before) => ((values[name] ?? null) === (before ?? null) ? undefined : (values[name] ?? null));
    await chart.patchVisit(visit.visit, {
      treatment: change("treatment", visit.treatment),
      ...outcomes.patch(values),
      at: change("at", timeOf(visit)),
      context: Object.fromEntries(features.map(({ feature, name, initial }) => [feature, change(name, initial)])),
      confirmed: confirmedNames(confirmed),
    });
    announce(`Visit ${visit.visit} of ${chart.patient} is corrected.`);
  }

  formDialog({
    title: `Correct visit ${visit.visit}`,
    text: "Later recommendations use the new values. The old ones stay in the audit trail.",
    fields: [treatment, ...outcomes.fields, at, ...features],
    layout: [treatment.node, fieldGrid(outcomes.fields, at), contextLayout(features)],
    label: "Save correction",
    submit,
    done,
  });
}

export function voidVisit(chart, { visit }, done) {
  formDialog({
    title: `Void visit ${visit}?`,
    text: "This is for a visit that was entered by mistake. The others keep their numbers.",
    label: "Void visit",
    kind: "danger",
    submit: () => chart.voidVisit(visit).then(() => announce(`Visit ${visit} of ${chart.patient} is voided.`)),
    done,
  });
}

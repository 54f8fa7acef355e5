// Changes to the whole patient: standing exclusions, and erasure.

import { Problem } from "./api.js";
import { formDialog } from "./dialog.js";
import { namesField, textField } from "./fields.js";
import { listed, shortId } from "./format.js";
import { go, links } from "./links.js";
import { announce } from "./widgets.js";

export function editExclusions(chart) {
  const field = namesField({
    name: "exclusions",
    label: "Treatment or ingredient",
    hint: "Enter adds it to the list. For an allergy name the ingredient, which covers every dose and combination.",
    names: chart.exclusions,
    suggestions: chart.program.treatments,
  });
  formDialog({
    title: "Standing exclusions",
    text: "These are never recommended for this patient, at any visit.",
    fields: [field],
    label: "Save exclusions",
    submit: ({ exclusions }) => chart.setExclusions(exclusions),
    done: () => announce(`The exclusions of ${chart.patient} are saved.`),
  });
}

export function erasePatient(chart) {
  function submit({ patient }) {
    if (patient !== chart.patient.trim()) throw new Problem("mismatch", "patient: that is not this patient's id");
    return chart.erase();
  }

  function done({ retrain }) {
    const advice = retrain.length > 0 ? ` Retrain ${listed(retrain.map(shortId))}, which may hold their visits.` : "";
    announce(`The patient is erased.${advice}`);
    go(links.program(chart.program.name));
  }

  formDialog({
    title: `Erase ${chart.patient}?`,
    text: "Every visit goes for good, with its old values in the audit trail. This cannot be undone.",
    fields: [textField({ name: "patient", label: "Type the patient's id", required: true })],
    label: "Erase patient",
    kind: "danger",
    submit,
    done,
  });
}

// Changes to the whole patient: standing exclusions, weights, and erasure.

import { Problem } from "./api.js";
import { leaveDeleted } from "./deletion.js";
import { formDialog } from "./dialog.js";
import { namesField, textField } from "./fields.js";
import { listed, shortId } from "./format.js";
import { links } from "./links.js";
import { weightFields } from "./weights.js";
import { announce, link } from "./widgets.js";

export function editExclusions(chart) {
  const field = namesField({
    name: "exclusions",
    label: "Treatment or ingredient",
    hint: "Enter adds it to the list. For an allergy name the ingredient, which covers every dose and combination.",
    names: chart.exclusions,
    suggestions: chart.program.treatments,
  });

  function submit({ exclusions }, confirmed) {
    // The server takes If-Match as leave to lift any, so the question is put here.
    const lift = chart.exclusions.filter((name) => !exclusions.includes(name));
    if (lift.length > 0 && !confirmed.includes(field.name)) {
      const names = listed(lift, Infinity);
      throw new Problem("lifts_exclusion", `exclusions: saving lifts the exclusion of ${names}; confirm that`);
    }
    return chart.setExclusions({ exclusions, lift, confirmed: confirmed.filter((name) => name !== field.name) });
  }

  formDialog({
    title: "Standing exclusions",
    text: "These are never recommended for this patient, at any visit.",
    fields: [field],
    label: "Save exclusions",
    submit,
    done: () => announce(`The exclusions of ${chart.patient} are saved.`),
  });
}

/** Where the program takes no weights, this can only drop those that the patient has. */
export function editWeights(chart) {
  const { program } = chart;
  const start = { weights: chart.weights, defaults: program.weights };
  const weights = weightFields(program.fixed_weights ? {} : program, start);
  const isOpen = weights.fields.length > 0;
  formDialog({
    title: "This patient's weights",
    text: isOpen ? "They rank the options at every visit. Empty: the program's." : "The present model cannot use them.",
    fields: weights.fields,
    label: isOpen ? "Save weights" : "Drop weights",
    submit: (values, confirmed) => chart.setWeights(weights.read(values) ?? {}, confirmed),
    done: () => announce(`The weights of ${chart.patient} are saved.`),
  });
}

function remark(text, ids, address) {
  return ids.length > 0 && [text, ids.map((id, index) => [index > 0 ? ", " : " ", link(address(id), shortId(id))])];
}

export function erasePatient(chart) {
  function submit({ patient }) {
    if (patient !== chart.patient.trim()) throw new Problem("mismatch", "patient: that is not this patient's id");
    return chart.erase();
  }

  function done({ unfinished, retrain, jobs, restarted_jobs: restarted }) {
    leaveDeleted(links.program(chart.program.name), "The patient is erased.", unfinished, [
      remark("These models may still hold their visits, so retrain and then delete them:", retrain, links.model),
      remark("These jobs are training such a model on an uploaded table, which may hold them:", jobs, links.job),
      remark("These jobs have started again, without the patient:", restarted, links.job),
    ]);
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

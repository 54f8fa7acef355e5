// A visit's three steps: ask, record what was given, and record what happened.

import { Problem } from "./api.js";
import { el } from "./dom.js";
import { namesField, nodesOf, timeField } from "./fields.js";
import { form } from "./form.js";
import { day, listed } from "./format.js";
import { outcomeFields } from "./outcome-fields.js";
import { isAwaited, outcomesOf } from "./outcomes.js";
import { timeOf } from "./patient-chart.js";
import { confirmedNames, contextFields, contextLayout, treatmentField } from "./visit-fields.js";
import { announce, button, card, disclosure, muted } from "./widgets.js";

/** The API takes two treatments for one where they differ only in letter case or spacing. */
const folded = (name) => name.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();

export function askCard(chart, done) {
  const { program, openVisit } = chart;
  const features = contextFields(program, openVisit?.context, chart.closedVisits);
  const leftOut = chart.exclude;
  const exclude = namesField({
    name: "exclude",
    label: "Leave out at this visit",
    hint: unknownNamesHint(leftOut, program),
    names: leftOut,
    suggestions: program.treatments,
  });
  const time = timeOf(openVisit);
  const at = timeField({ name: "at", label: "When", value: time, hint: !time && "Empty: now" });
  const extras = disclosure("Leave out a treatment, or set the time", nodesOf([exclude, at]));
  extras.open = leftOut.length > 0;

  async function submit(values, confirmed) {
    const context = Object.fromEntries(features.map(({ feature, name }) => [feature, values[name]]));
    // A far value that is stored has been confirmed once already.
    const kept = features.filter(({ name, initial }) => initial !== undefined && values[name] === initial);
    const accepted = confirmedNames([...confirmed, ...kept.map(({ name }) => name)]);
    // Without a list the server keeps its own, even with names in it that this model lacks.
    const isSame = values.exclude.length === leftOut.length && leftOut.every((name) => values.exclude.includes(name));
    await chart.ask({ context, exclude: isSame ? undefined : values.exclude, at: values.at, confirmed: accepted });
    done();
  }

  function fillExample() {
    for (const { feature, control } of features.filter(({ control }) => control.value === "")) {
      const value = program.example_context[feature];
      control.value = typeof value === "number" ? Number(value.toPrecision(3)) : value;
    }
  }

  // Invented values have no place in a real patient's chart.
  const aside = program.synthetic && chart.visits.length === 0 && button("Fill in an example", fillExample, "quiet");
  return card(
    { title: `Visit ${chart.currentNumber}`, aside },
    form({
      fields: [...features, exclude, at],
      layout: [contextLayout(features), extras],
      label: openVisit?.recommendation ? "Recommend again" : "Recommend",
      kind: openVisit?.recommendation ? "plain" : "primary",
      submit,
    }),
  );
}

/** Such a name may still cover a treatment that was renamed, so it is never dropped for the user. */
function unknownNamesHint(names, { treatments }) {
  const known = new Set(treatments.map(folded));
  const unknown = names.filter((name) => !known.has(folded(name)));
  const advice = "The list holds as it is. To change it, use only this model's names.";
  return unknown.length > 0 && `This model has no treatment named ${listed(unknown)}. ${advice}`;
}

export function treatmentForm(chart, suggested, done) {
  const { visit } = chart.openVisit;
  const outcomes = outcomeFields(outcomesOf(chart.program), {}, { hint: "May be added later" });
  const fields = [treatmentField(chart.program, suggested), ...outcomes.fields];

  async function submit(values, confirmed) {
    const patch = { treatment: values.treatment, ...outcomes.patch(values) };
    await chart.patchVisit(visit, { ...patch, confirmed: confirmedNames(confirmed) });
    announce(`Visit ${visit} of ${chart.patient} is recorded.`);
    done();
  }

  return el("div.inline-form", form({ fields, label: "Record visit", submit }));
}

/** Asks for the outcomes that have not come yet. */
export function outcomeCard(chart, known, done) {
  const { visit, treatment, at, undated } = known;
  const awaited = outcomesOf(chart.program).filter((outcome) => isAwaited(known, outcome));
  const outcomes = outcomeFields(awaited, known, { required: awaited.length === 1 });

  async function submit(values, confirmed) {
    const patch = outcomes.patch(values);
    if (Object.keys(patch).length === 0) throw new Problem("required", "enter what is new. The rest may come later");
    await chart.patchVisit(visit, { ...patch, confirmed: confirmedNames(confirmed) });
    announce(`The outcome of ${chart.patient} is recorded.`);
    done();
  }

  return card(
    { title: `What happened after visit ${visit}?` },
    muted(undated ? `${treatment} was given.` : `${treatment} was given on ${day(at)}.`),
    form({ fields: outcomes.fields, label: "Record outcome", kind: "plain", submit }),
  );
}

// What a few plans would bring, side by side on one scale.

import { el, fill, focusOn } from "./dom.js";
import { nodesOf, selectField } from "./fields.js";
import { form } from "./form.js";
import * as format from "./format.js";
import { estimate, secondaryOf } from "./outcomes.js";
import { dots, line, plot, whisker } from "./plot.js";
import { extent } from "./scale.js";
import { button, card, disclosure, muted, stack, table, warningList } from "./widgets.js";

const PLAN_NAMES = ["Plan A", "Plan B", "Plan C"];
const FIRST_STEPS = 3;
const MOST_STEPS = 12;

export function forecastCard(chart) {
  const [editor, results] = [el("div"), stack()];
  const ranked = chart.openVisit?.recommendation?.options.map(({ treatment }) => treatment);
  const { ruledOut } = chart;
  const allowed = (ranked ?? chart.program.treatments).filter((treatment) => !ruledOut.has(treatment));

  function edit(plans) {
    const fields = plans.map((plan, index) => planFields(plan, index, allowed));
    const chosen = () => fields.map((plan) => plan.map((field) => field.read()));
    const resize = (label, change) => button(label, () => edit(chosen().map(change)), "quiet");
    const column = (plan, index) => el("fieldset", el("legend", PLAN_NAMES[index]), nodesOf(plan));
    const secondary = [
      plans[0].length < MOST_STEPS && resize("Add a visit", (plan) => [...plan, plan.at(-1)]),
      plans[0].length > 1 && resize("Remove a visit", (plan) => plan.slice(0, -1)),
    ];

    async function submit() {
      fill(results, comparison(await chart.forecast(chosen()), chart.program));
      focusOn(results);
    }

    const layout = el("div.plans", fields.map(column));
    fill(editor, form({ fields: fields.flat(), layout, label: "Forecast", secondary, submit }));
    fields[0].at(-1).control.focus();
  }

  // The editor is built on demand, because a planner has hundreds of choices for every step.
  const start = () => edit(allowed.slice(0, PLAN_NAMES.length).map((name) => Array(FIRST_STEPS).fill(name)));
  const text = "See what different sequences of treatments would bring. Nothing is stored.";
  fill(editor, allowed.length > 0 && button("Compare plans", start));
  return card({ title: "Forecasts" }, muted(text), editor, results);
}

const stepName = (step) => (step === 0 ? "Now" : `${format.count(step, "visit")} later`);

function planFields(plan, index, choices) {
  return plan.map((value, step) => selectField({ name: `plans[${index}]`, label: stepName(step), choices, value }));
}

function comparison({ forecasts, warnings }, program) {
  const { outcome } = program;
  const allSteps = forecasts.flatMap(({ steps }) => steps);
  const domain = extent(allSteps.map((step) => [step.expected_outcome, step.interval]));
  const bars = allSteps.some(({ interval }) => interval) ? " A bar holds the outcome nine times in ten." : "";
  return [
    warningList(warnings),
    muted(`Expected ${format.aim(outcome)}.${bars}`),
    el("div.plans", forecasts.map(({ steps }, index) => planResult(steps, index, domain, outcome))),
    secondaryOf(program).map((other) => secondaryTable(forecasts, other)),
    featureTable(forecasts),
  ];
}

function planResult(steps, index, domain, outcome) {
  const [style, show] = [`series-${index}`, format.expectedFormat(outcome)];
  const points = steps.map((step, at) => [at + 1, step.expected_outcome, step.treatment]);
  const marks = (scales) => [
    steps.map(({ interval }, at) => interval && whisker(scales, at + 1, interval, style)),
    line(scales, points, style),
    dots(scales, points, style),
  ];
  const x = { domain: [0.5, steps.length + 0.5], whole: true };
  const y = { domain, format: format.isYesNo(outcome) ? show : undefined };
  const columns = [
    { label: "Treatment", cell: ({ treatment }) => treatment },
    { label: "Expected", numeric: true, cell: (step) => expected(step, outcome) },
  ];
  return el("div", plot({ title: PLAN_NAMES[index], x, y, marks, height: 170, gutter: 40 }), table(columns, steps));
}

function expected(step, outcome) {
  const [{ expected_outcome: value, interval }, show] = [estimate(step, outcome), format.expectedFormat(outcome)];
  // The range of a yes or a no says nothing of its chance.
  return [el("strong", show(value)), interval && !format.isYesNo(outcome) && el("small", format.range(interval, show))];
}

function secondaryTable(forecasts, outcome) {
  const plan = ({ steps }, index) => ({
    label: PLAN_NAMES[index],
    numeric: true,
    cell: (at) => expected(steps[at], outcome),
  });
  const content = table([{ label: "Visit", cell: stepName }, ...forecasts.map(plan)], [...forecasts[0].steps.keys()]);
  return el("div", el("p.caption", `Expected ${format.aim(outcome)}`), content);
}

function featureTable(forecasts) {
  const ends = forecasts.map(({ steps }) => new Map(Object.entries(steps.at(-1).features ?? {})));
  const names = [...ends[0].keys()];
  const columns = ends.map((end, index) => ({ label: PLAN_NAMES[index], cell: (name) => featureText(end.get(name)) }));
  const content = table([{ label: "Feature", cell: (name) => name }, ...columns], names);
  return names.length > 0 && disclosure("Features at the end of each plan", content);
}

function featureText(forecast) {
  if (!forecast) return format.DASH;
  if (!forecast.probabilities) return `${format.number(forecast.expected)} (${format.range(forecast.interval)})`;
  const [value, share] = Object.entries(forecast.probabilities).reduce((a, b) => (b[1] > a[1] ? b : a));
  return `${value} (${format.chance(share)})`;
}

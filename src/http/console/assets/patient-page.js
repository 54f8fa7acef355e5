// One patient: the visit in hand, its recommendation, the history and the forecasts.

import { el, fill, focusOn } from "./dom.js";
import { forecastCard } from "./forecasts.js";
import { count } from "./format.js";
import { historyView } from "./history.js";
import { links } from "./links.js";
import { Chart } from "./patient-chart.js";
import { editExclusions, erasePatient } from "./patient-dialogs.js";
import { recommendation } from "./recommendation.js";
import { askCard, outcomeCard, treatmentForm } from "./visit-forms.js";
import { badge, button, card, muted, notice, stack } from "./widgets.js";

export async function patientPage({ name, patient, isAdmin }) {
  const chart = new Chart(name, patient);
  await chart.load();

  const focusHeading = (section) => () => focusOn(section.node.querySelector("h2"));
  const focusQuestion = () => focusHeading(question)();
  const focusAnswer = () => focusHeading(answer)();
  const awaitingOutcome = () => chart.closedVisits.slice(-1).find(({ outcome }) => outcome === null);

  const pending = region(awaitingOutcome, (visit) => visit && outcomeCard(chart, visit, focusQuestion));
  const asked = () => [chart.currentNumber, chart.openVisit?.context, chart.exclude];
  const question = region(asked, () => askCard(chart, focusAnswer));
  const answer = region(() => [chart.openVisit, chart.exclusions], () => answerCard(chart, focusQuestion));
  const forecasts = region(() => chart.etag, () => chart.visits.length > 0 && forecastCard(chart));
  const history = historyView(chart);
  const subtitle = el("span.chips");
  const erase = button("Erase", () => erasePatient(chart), "quiet");

  function render() {
    fill(subtitle, facts(chart));
    erase.hidden = !chart.exists;
    [pending, question, answer, history, forecasts].forEach((section) => section.render());
  }

  chart.addEventListener("change", render);
  render();
  return {
    title: patient,
    parent: { label: name, href: links.program(name) },
    subtitle,
    synthetic: chart.program.synthetic,
    actions: [button("Standing exclusions", () => editExclusions(chart)), isAdmin && erase],
    content: el("div.with-side", stack(pending.node, question.node), stack(answer.node, history.node, forecasts.node)),
  };
}

/** A part of the page that is rebuilt only when what it shows has changed, so that it keeps what was typed. */
function region(state, build) {
  const node = el("div");
  let shown = null;

  function render() {
    const now = JSON.stringify(state());
    if (now !== shown) fill(node, build(state()));
    shown = now;
  }

  return { node, render };
}

function facts({ exists, visits, exclusions }) {
  if (!exists) return "A new patient. Nothing is stored until you ask or set an exclusion.";
  return [count(visits.length, "visit"), exclusions.map((name) => badge(`excluded: ${name}`, "danger"))];
}

function answerCard(chart, done) {
  const { program, openVisit, ruledOut, exclude } = chart;
  const answer = openVisit?.recommendation;
  const isExcluded = ({ treatment }) => ruledOut.has(treatment) || exclude.includes(treatment);
  const isOutdated = answer?.model !== program.model || answer.options.some(isExcluded);
  const invitation = `Enter what is known at visit ${chart.currentNumber}, and choose Recommend.`;
  const outdated = "The model or the exclusions have changed since this visit was asked about. Recommend again.";
  return card(
    { title: "Recommendation" },
    !answer ? muted(invitation) : isOutdated ? notice("warning", outdated) : recommendation(answer, program.outcome),
    openVisit && treatmentForm(chart, isOutdated ? undefined : answer.treatment, done),
  );
}

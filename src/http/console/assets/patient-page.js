// One patient: the visit in hand, its recommendation, the history and the forecasts.

import { el, fill, focusOn } from "./dom.js";
import { forecastCard } from "./forecasts.js";
import { count } from "./format.js";
import { historyView } from "./history.js";
import { links } from "./links.js";
import { isAwaited, outcomesOf } from "./outcomes.js";
import { Chart } from "./patient-chart.js";
import { editExclusions, editWeights, erasePatient } from "./patient-dialogs.js";
import { recommendation } from "./recommendation.js";
import { askCard, outcomeCard, treatmentForm } from "./visit-forms.js";
import { sameWeights, weightsText } from "./weights.js";
import { announce, badge, button, card, muted, notice, stack } from "./widgets.js";

export async function patientPage({ name, patient, isAdmin }) {
  const chart = new Chart(name, patient);
  await chart.load();

  const focusHeading = (section) => () => focusOn(section.node.querySelector("h2"));
  const focusQuestion = () => focusHeading(question)();
  const focusAnswer = () => focusHeading(answer)();
  const isIncomplete = (visit) => outcomesOf(chart.program).some((outcome) => isAwaited(visit, outcome));
  const awaitingOutcome = () => chart.closedVisits.slice(-1).find(isIncomplete);

  const pending = region(awaitingOutcome, (visit) => visit && outcomeCard(chart, visit, focusQuestion));
  const asked = () => [chart.currentNumber, chart.openVisit?.context, chart.exclude, hasRefusedWeights(chart)];
  const refusal = "The present model cannot use this patient's own weights. Drop them, under Weights, before you ask.";
  const question = region(asked, () =>
    stack(hasRefusedWeights(chart) && notice("warning", refusal), askCard(chart, focusAnswer)),
  );
  const answered = () => [chart.openVisit, chart.exclusions, chart.weights];
  const answer = region(answered, () => answerCard(chart, focusQuestion, focusAnswer));
  const forecasts = region(() => chart.etag, () => chart.visits.length > 0 && forecastCard(chart));
  const history = historyView(chart);
  const subtitle = el("span.chips");
  const erase = button("Erase", () => erasePatient(chart), "quiet");
  const weigh = button("Weights", () => editWeights(chart));

  function render() {
    fill(subtitle, facts(chart));
    erase.hidden = !chart.exists;
    weigh.hidden = !hasOwnWeights(chart) && !takesWeights(chart.program);
    [pending, question, answer, history, forecasts].forEach((section) => section.render());
  }

  chart.addEventListener("change", render);
  render();
  return {
    title: patient,
    parent: { label: name, href: links.program(name) },
    subtitle,
    synthetic: chart.program.synthetic,
    actions: [button("Standing exclusions", () => editExclusions(chart)), weigh, isAdmin && erase],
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

const hasOwnWeights = ({ weights }) => Object.keys(weights).length > 0;
const takesWeights = ({ secondary, fixed_weights: fixed }) => Boolean(secondary) && !fixed;
const hasRefusedWeights = ({ program, weights }) =>
  program.fixed_weights && !sameWeights(program.secondary, { ...program.weights, ...weights }, program.weights);

function facts(chart) {
  const { exists, visits, exclusions, weights } = chart;
  if (!exists) return "A new patient. Nothing is stored until you ask or set an exclusion.";
  return [
    count(visits.length, "visit"),
    exclusions.map((name) => badge(`excluded: ${name}`, "danger")),
    hasOwnWeights(chart) && badge(`own weights: ${weightsText(weights)}`, "accent"),
  ];
}

function presentAnswer(chart, answer, done) {
  const { program } = chart;
  if (!takesWeights(program)) return recommendation(answer, program);

  async function save(weights) {
    await chart.setWeights(weights);
    announce(`The weights of ${chart.patient} are saved.`);
    done();
  }

  const weights = { ...program.weights, ...chart.weights };
  const caution = `This answer used other weights. Recommend again to use ${weightsText(weights)}.`;
  return [
    !sameWeights(program.secondary, answer.weights, weights) && notice("warning", caution),
    recommendation(answer, program, save),
  ];
}

function answerCard(chart, recorded, reweighed) {
  const { program, openVisit, ruledOut, exclude } = chart;
  const answer = openVisit?.recommendation;
  const isExcluded = ({ treatment }) => ruledOut.has(treatment) || exclude.includes(treatment);
  const isOutdated = answer?.model !== program.model || answer.options.some(isExcluded);
  const invitation = `Enter what is known at visit ${chart.currentNumber}, and choose Recommend.`;
  const outdated = "The model or the exclusions have changed since this visit was asked about. Recommend again.";
  return card(
    { title: "Recommendation" },
    !answer ? muted(invitation) : isOutdated ? notice("warning", outdated) : presentAnswer(chart, answer, reweighed),
    openVisit && treatmentForm(chart, isOutdated ? undefined : answer.treatment, recorded),
  );
}

// One answer: the treatment, its warnings, every option, and the reasons.

import { el } from "./dom.js";
import * as format from "./format.js";
import { levelTables } from "./level-tables.js";
import { optionsView } from "./options-table.js";
import { outcomesOf } from "./outcomes.js";
import { weightsText } from "./weights.js";
import { whatIf } from "./what-if.js";
import { muted, notice, warningList } from "./widgets.js";

/** With `saveWeights`, other weights can be tried. */
export function recommendation(answer, program, saveWeights) {
  const { treatment, options, excluded, warnings, weights } = answer;
  const outcomes = outcomesOf(program);
  const view = optionsView({ outcomes, pick: treatment, pickLabel: "recommended" });
  const canReweigh = saveWeights && options.every(({ utility }) => utility != null);
  view.show(options);
  return [
    el("div.verdict", el("p.treatment", treatment), muted(summary(answer, program.outcome))),
    answer.exploratory && exploration(answer),
    warningList(warnings),
    view.node,
    canReweigh && whatIf(answer, program, view.show, saveWeights),
    !canReweigh && weights && muted(`Weights: ${weightsText(weights)}.`),
    levelTables(options, outcomes),
    excluded.length > 0 && muted(`Excluded: ${format.listed(excluded)}.`),
    reasons(answer, outcomes),
  ];
}

function summary({ treatment, options }, outcome) {
  const option = options.find((it) => it.treatment === treatment);
  const expected = format.expectedFormat(outcome)(option.expected_outcome);
  const sentences = [
    option.expected_outcome != null && `Expected ${format.measure(outcome)}: ${expected}.`,
    option.risk != null && `Risk of the event by then: ${format.chance(option.risk)}.`,
    option.probability_best != null && `Chance that it is the best option: ${format.chance(option.probability_best)}.`,
    option.long_term_value != null && "Chosen for its worth over this visit and the later ones.",
  ];
  return sentences.filter(Boolean).join(" ");
}

function exploration({ options: [first], probability }) {
  return notice(
    "info",
    el("strong", "This pick explores. "),
    `${first.treatment} looks best so far. This one was drawn, with a chance of ${format.chance(probability)}, `,
    "to learn how this patient responds.",
  );
}

function reasons({ reasons: found = [], treatment }, [main, ...secondary]) {
  const amount = (shift) => (format.isYesNo(main) ? `${format.rough(100 * shift)} points` : format.rough(shift));

  function result({ name, outcome: value, event }) {
    // An earlier model may have had an outcome that this one lacks.
    const former = { name, yes: "yes", no: "no" };
    const outcome = name === undefined ? main : (secondary.find((it) => it.name === name) ?? former);
    const text = format.observed(outcome, value, event);
    return name === undefined && secondary.length === 0 ? text : `${outcome.name} ${text}`;
  }

  const item = (reason) =>
    el(
      "li",
      el("span", `Visit ${reason.visit}: ${result(reason)} on ${reason.treatment}`),
      el(
        `span.shift.${reason.shift < 0 ? "against" : "for"}`,
        `${amount(Math.abs(reason.shift))} ${reason.shift < 0 ? "against it" : "in its favour"}`,
      ),
    );
  const heading = el("h3", `Past outcomes that moved ${treatment} most`);
  return found.length > 0 && el("div.reasons", heading, el("ul", found.map(item)));
}

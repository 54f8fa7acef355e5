// One answer: the treatment, its warnings, every option, and the reasons.

import { el } from "./dom.js";
import * as format from "./format.js";
import { optionsTable } from "./options-table.js";
import { muted, notice, warningList } from "./widgets.js";

export function recommendation(answer, outcome) {
  const { treatment, options, excluded, warnings } = answer;
  return [
    el("div.verdict", el("p.treatment", treatment), muted(summary(answer, outcome))),
    answer.exploratory && exploration(answer),
    warningList(warnings),
    optionsTable({ options, outcome, pick: treatment, pickLabel: "recommended" }),
    excluded.length > 0 && muted(`Excluded: ${format.listed(excluded)}.`),
    reasons(answer, outcome),
  ];
}

function summary({ treatment, options }, outcome) {
  const option = options.find((it) => it.treatment === treatment);
  const expected = format.expectedFormat(outcome)(option.expected_outcome);
  const sentences = [
    option.expected_outcome != null && `Expected ${format.measure(outcome)}: ${expected}.`,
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

function reasons({ reasons: found = [], treatment }, outcome) {
  const amount = (shift) => (format.isYesNo(outcome) ? `${format.rough(100 * shift)} points` : format.rough(shift));
  const item = (reason) =>
    el(
      "li",
      el("span", `Visit ${reason.visit}: ${format.observed(outcome, reason.outcome)} on ${reason.treatment}`),
      el(
        `span.shift.${reason.shift < 0 ? "against" : "for"}`,
        `${amount(Math.abs(reason.shift))} ${reason.shift < 0 ? "against it" : "in its favour"}`,
      ),
    );
  const heading = el("h3", `Past outcomes that moved ${treatment} most`);
  return found.length > 0 && el("div.reasons", heading, el("ul", found.map(item)));
}

// Treats a simulated patient round by round, beside the truth that only a simulator knows.

import { getProgram, path, post } from "./api.js";
import { el, fill } from "./dom.js";
import * as format from "./format.js";
import { links } from "./links.js";
import { optionsDomain, optionsTable } from "./options-table.js";
import { programFrame } from "./program-frame.js";
import { timeline } from "./timeline.js";
import { button, card, columns, figures, linkButton, muted } from "./widgets.js";

const ROUNDS = 20;
const ROUND_MS = 900;

export async function walkthroughPage({ name, seed, isAdmin, signal }) {
  const [program, { rounds }] = await Promise.all([
    getProgram(name),
    post(path`/v1/programs/${name}/walkthroughs`, { seed: Number(seed), rounds: ROUNDS }),
  ]);
  const { outcome } = program;
  const steps = rounds.map((round) => ({ ...round, visit: round.round, outcome: rounded(round.outcome) }));
  const [summary, belief, course] = [el("div"), el("div"), el("div")];
  const optionsAt = steadyOptions(rounds, outcome);

  function show(number) {
    const step = steps[number - 1];
    fill(summary, roundFigures(step, steps.length, outcome));
    fill(belief, optionsAt(step));
    fill(course, timeline(steps, outcome, number));
  }

  const another = linkButton(links.walkthrough(name, Number(seed) + 1), "Another patient");
  const controls = player(steps.length, show, signal);
  const text = "The model sees only this patient's features and outcomes. Each outcome sharpens its next choice.";
  return {
    ...programFrame(program, isAdmin, seed),
    content: [
      card({ title: `Simulated patient ${seed}`, aside: another }, muted(text), controls, summary),
      columns(card({ title: "What the model believes" }, belief), card({ title: "What happened" }, course)),
    ],
  };
}

const rounded = (outcome) => (typeof outcome === "number" ? Number(outcome.toPrecision(3)) : outcome);

/** Rows that stay in place let the eye follow each estimate towards its truth. A planner has too many for that. */
function steadyOptions(rounds, outcome) {
  const order = rounds.at(-1).options.map(({ treatment }) => treatment);
  const isFew = order.length <= 10;
  const byFinalRank = (a, b) => order.indexOf(a.treatment) - order.indexOf(b.treatment);
  const domain = isFew ? optionsDomain(rounds.flatMap(({ options }) => options)) : undefined;
  return ({ options, treatment }) => {
    const rows = isFew ? options.toSorted(byFinalRank) : options;
    return optionsTable({ options: rows, outcome, pick: treatment, pickLabel: "given", domain });
  };
}

function roundFigures({ round, treatment, outcome: value, best_treatment: best, options }, total, outcome) {
  const beliefInBest = options.find((option) => option.treatment === best)?.probability_best;
  return figures(
    ["Visit", `${round} of ${total}`],
    ["Given", treatment, `${outcome.name}: ${format.observed(outcome, value)}`],
    best && ["Truly best", best, best === treatment ? "It was given" : "It was not given"],
    beliefInBest != null && ["Belief in the truly best", format.chance(beliefInBest)],
  );
}

function player(total, show, signal) {
  const slider = el("input", { type: "range", min: 1, max: total, value: 1, "aria-label": "Visit", oninput: scrub });
  const toggle = button("Play", () => (timer ? pause() : play()), "primary");
  let timer;

  function moveTo(number) {
    slider.value = number;
    show(number);
    if (number === total) pause();
  }

  function play() {
    toggle.textContent = "Pause";
    timer = setInterval(() => moveTo(Math.min(slider.valueAsNumber + 1, total)), ROUND_MS);
    if (slider.valueAsNumber === total) moveTo(1);
  }

  function pause() {
    toggle.textContent = "Play";
    timer = clearInterval(timer);
  }

  function scrub() {
    pause();
    moveTo(slider.valueAsNumber);
  }

  signal.addEventListener("abort", pause);
  moveTo(1);
  if (!signal.aborted && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();
  return el("div.player", toggle, slider);
}

// Treats a simulated patient round by round, beside the truth that only a simulator knows.

import { getProgram, path, post } from "./api.js";
import { el, fill } from "./dom.js";
import * as format from "./format.js";
import { links } from "./links.js";
import { FIRST_ROWS, optionsDomain, optionsView } from "./options-table.js";
import { outcomesOf, recorded } from "./outcomes.js";
import { dots, line, plot } from "./plot.js";
import { programFrame } from "./program-frame.js";
import { timeline } from "./timeline.js";
import { button, card, columns, figures, linkButton, muted, stack } from "./widgets.js";

const ROUNDS = 30;
const ROUND_MS = 700;

export async function walkthroughPage({ name, seed, isAdmin, signal }) {
  const [program, { rounds }] = await Promise.all([
    getProgram(name),
    post(path`/v1/programs/${name}/walkthroughs`, { seed: Number(seed), rounds: ROUNDS }),
  ]);
  const outcomes = outcomesOf(program);
  const steps = rounds.map((round) => ({ ...round, visit: round.round, outcome: rounded(round.outcome) }));
  const [summary, belief, course] = [stack(), stack(), stack()];
  const optionsAt = steadyOptions(rounds, outcomes);

  function show(number) {
    const step = steps[number - 1];
    fill(summary, roundFigures(step, steps.length, outcomes));
    fill(belief, optionsAt(step), beliefCurve(rounds, number));
    fill(course, timeline(steps, outcomes, number));
  }

  const another = linkButton(links.walkthrough(name, Number(seed) + 1), "Another patient");
  const controls = player(steps.length, show, signal);
  const text = "The model sees only this patient's features and outcomes. They are noisy, so its belief can waver.";
  return {
    ...programFrame(program, isAdmin, seed),
    content: [
      card({ title: `Simulated patient ${seed}`, aside: another }, muted(text), controls, summary),
      columns(card({ title: "What the model believes" }, belief), card({ title: "What happened" }, course)),
    ],
  };
}

const rounded = (outcome) => (typeof outcome === "number" ? Number(outcome.toPrecision(3)) : outcome);

const beliefInBest = ({ options, best_treatment: best }) =>
  options.find(({ treatment }) => treatment === best)?.probability_best;

/** The rows keep their order and the axis its width, so that the eye can follow each estimate towards its truth. */
function steadyOptions(rounds, outcomes) {
  const order = rounds.at(-1).options.map(({ treatment }) => treatment);
  const byFinalRank = (a, b) => order.indexOf(a.treatment) - order.indexOf(b.treatment);
  const width = Math.max(...rounds.map(({ options }) => optionsDomain(options)).map(([low, high]) => high - low));
  return ({ options, treatment }) => {
    const [low, high] = optionsDomain(options);
    const domain = [(low + high - width) / 2, (low + high + width) / 2];
    const rows = options.length <= FIRST_ROWS ? options.toSorted(byFinalRank) : options;
    const view = optionsView({ outcomes, pick: treatment, pickLabel: "given", domain });
    view.show(rows);
    return view.node;
  };
}

function beliefCurve(rounds, shown) {
  const points = rounds.slice(0, shown).map((round) => [round.round, beliefInBest(round), `Visit ${round.round}`]);
  return beliefInBest(rounds[0]) != null && plot({
    title: "Belief that the truly best treatment is the best",
    height: 130,
    x: { domain: [0.5, rounds.length + 0.5], whole: true, title: "Visit" },
    y: { domain: [0, 1], ticks: [0, 0.5, 1], format: format.percent },
    marks: (scales) => [line(scales, points), dots(scales, points.slice(-1))],
  });
}

function roundFigures(step, total, outcomes) {
  const { round, treatment, best_treatment: best } = step;
  const results = outcomes
    .map((outcome) => [outcome, recorded(step, outcome)])
    .filter(([, known]) => known.outcome !== undefined)
    .map(([outcome, known]) => `${outcome.name}: ${format.observed(outcome, rounded(known.outcome), known.event)}`);
  return figures(
    ["Visit", `${round} of ${total}`],
    ["Given", treatment, results.join(", ")],
    best && ["Truly best", best, best === treatment ? "It was given" : "It was not given"],
    beliefInBest(step) != null && ["Belief in the truly best", format.chance(beliefInBest(step))],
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

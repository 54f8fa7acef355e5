// Outcomes, treatments and the belief about the subtype, one above another by visit.

import { el } from "./dom.js";
import * as format from "./format.js";
import { recorded } from "./outcomes.js";
import { block, dots, legend, line, plot } from "./plot.js";
import { extent } from "./scale.js";

const GUTTER = 132;
const LEAST_SLOTS = 6;
const NAMED_SUBTYPES = 6;
const HALF_WIDTH = 0.44;

/** A step is a visit, with `subtypes` if known. Only the first `shown` are drawn, on the axes of them all. */
export function timeline(steps, outcomes, shown = steps.length) {
  const results = outcomes.map((outcome) => outcomeTrack(steps, outcome));
  const tracks = [...results, treatmentTrack(steps), beliefTrack(steps)].filter(Boolean);
  // Steps lie by position, so that a voided visit leaves no hole.
  const domain = [-0.5, Math.max(steps.length, LEAST_SLOTS) - 0.5];
  const stride = Math.ceil(steps.length / 10);
  const ticks = [...steps.keys()].filter((index) => (index + 1) % stride === 0);
  const labelled = { domain, ticks, title: "Visit", format: (index) => String(steps[index].visit) };
  const drawn = steps.slice(0, shown);

  const draw = (track) => {
    const isLast = track === tracks.at(-1);
    const [x, height] = isLast ? [labelled, track.height + 36] : [{ domain, ticks: [] }, track.height];
    return plot({ ...track, x, height, gutter: GUTTER, marks: (scales) => track.marks(scales, drawn) });
  };
  return el("div.timeline", tracks.map(draw));
}

const slot = (index) => [index - HALF_WIDTH, index + HALF_WIDTH];

function outcomeTrack(steps, outcome) {
  const labels = labelsOf(outcome);

  function point(step, index) {
    const { outcome: value, event } = recorded(step, outcome);
    const text = format.observed(outcome, value, event);
    const height = labels ? labels.indexOf(text) : value;
    const isDrawn = labels ? height >= 0 : Number.isFinite(height);
    return isDrawn ? [[index, height, `Visit ${step.visit}: ${text}`, event]] : [];
  }

  function marks(scales, drawn) {
    const points = drawn.flatMap(point);
    const dot = (it) => dots(scales, [it], isCensored(it) ? "series-0.hollow" : "series-0");
    return [line(scales, points), points.map(dot)];
  }

  const all = steps.flatMap(point);
  const lanes = labels && { domain: [-0.3, labels.length - 0.7], ticks: [...labels.keys()], format: (i) => labels[i] };
  return all.length > 0 && {
    title: labels ? outcome.name : `${outcome.name}, ${format.direction(outcome)}`,
    legend: all.some(isCensored) && legend([["Censored", "series-0.hollow"]]),
    height: labels ? 40 + 20 * labels.length : 140,
    y: lanes ?? { domain: extent(all.map(([, height]) => height), 0.15) },
    marks,
  };
}

const isCensored = ([, , , event]) => event === false;

/** For an outcome that is drawn by its words, lowest first. */
function labelsOf(outcome) {
  if (format.isYesNo(outcome)) return [outcome.no, outcome.yes];
  return outcome.levels && !format.hasNumberLevels(outcome) ? outcome.levels : undefined;
}

/** A labelled lane for each treatment: there may be far more of them than colours. */
function treatmentTrack(steps) {
  const names = [...new Set(steps.map(({ treatment }) => treatment).filter(Boolean))].reverse();
  const mark = (scales, { visit, treatment }, index) => {
    const lane = names.indexOf(treatment);
    return block(scales, slot(index), [lane - 0.25, lane + 0.25], "series-rest", `Visit ${visit}: ${treatment}`);
  };
  return names.length > 0 && {
    title: "Treatments",
    height: 14 + 22 * names.length,
    y: { domain: [-0.5, names.length - 0.5], ticks: [...names.keys()], format: (lane) => names[lane] },
    marks: (scales, drawn) => drawn.map((step, index) => step.treatment && mark(scales, step, index)),
  };
}

function beliefTrack(steps) {
  const beliefs = steps.map(({ subtypes }) => subtypes).filter((subtypes) => subtypes?.length > 1);
  if (beliefs.length === 0) return null;
  const weights = beliefs[0].map((_, subtype) => beliefs.reduce((sum, belief) => sum + belief[subtype], 0));
  const likeliest = [...weights.keys()].sort((a, b) => weights[b] - weights[a]).slice(0, NAMED_SUBTYPES);
  const groups = likeliest
    .sort((a, b) => a - b)
    .map((subtype, colour) => ({ label: `Subtype ${subtype + 1}`, style: `series-${colour}`, subtype }));
  if (weights.length > NAMED_SUBTYPES) groups.push({ label: "Others", style: "series-faint" });

  function bar(scales, subtypes, index) {
    let below = 0;
    return groups.map(({ label, style, subtype }) => {
      const share = subtypes[subtype] ?? Math.max(0, 1 - below);
      below += share;
      return block(scales, slot(index), [below - share, below], style, `${label}: ${format.chance(share)}`);
    });
  }

  return {
    title: "Belief about the subtype, before each visit",
    legend: legend(groups.map(({ label, style }) => [label, `${style}.square`])),
    height: 76,
    y: { domain: [0, 1], ticks: [0, 0.5, 1], format: format.percent },
    marks: (scales, drawn) => drawn.map(({ subtypes }, index) => subtypes?.length > 1 && bar(scales, subtypes, index)),
  };
}

// Every option's expected outcomes, with what ranks them drawn on one axis.

import { el, fill, svg } from "./dom.js";
import * as format from "./format.js";
import { estimate } from "./outcomes.js";
import { legend } from "./plot.js";
import { extent, linear, ticks, tickText } from "./scale.js";
import { badge, button, table } from "./widgets.js";

export const FIRST_ROWS = 10;

/**
 * A planner ranks by long-term value, and weights by utility, so drawing the next outcome would contradict the order.
 * A simulator's truth is of the main outcome, and is drawn beside it.
 */
function drawn({ long_term_value: planned, utility, expected_outcome: value, interval, truth }) {
  if (planned != null) return { value: planned };
  return utility != null && truth == null ? { value: utility } : { value, interval, truth };
}

export const optionsDomain = (options) => extent(options.map((option) => Object.values(drawn(option))));

/** `pick` is the treatment to stress, and `pickLabel` says why. `show(options, isWhatIf)` fills the node. */
export function optionsView({ outcomes, pick, pickLabel, domain }) {
  const node = el("div.options");
  let showsAll = false;

  const name = ({ treatment, extrapolated }) => [
    treatment,
    treatment === pick && el("span.pick", el("span.unseen", pickLabel)),
    extrapolated && el("span.muted", " (not given to similar patients)"),
  ];

  function show(options, isWhatIf = false) {
    const first = options.filter((option, rank) => rank < FIRST_ROWS || option.treatment === pick);
    const has = (key) => options.some((option) => option[key] != null);
    const [planned, weighed] = [has("long_term_value"), has("utility")];
    // The axis spans the hidden rows too, or it would blow up tiny differences among the first.
    const axis = sharedAxis(domain ?? optionsDomain(options), !planned && !weighed && format.isYesNo(outcomes[0]));
    const numeric = (label, key, text) => has(key) && { label, numeric: true, cell: (option) => text(option[key]) };
    const stored = (text) => (isWhatIf ? el("span.muted", text) : text);
    const best = numeric("Chance best", "probability_best", (share) => stored(format.chance(share)));
    const results = outcomes.flatMap((outcome) => outcomeColumns(options, outcome, planned, weighed));
    const columns = [
      { label: "Treatment", cell: name },
      { label: axis.labels, cell: (option) => axis.strip(option, option.treatment === pick) },
      numeric("Long term", "long_term_value", (value) => el("strong", format.number(value))),
      numeric("Utility", "utility", (value) => el(planned ? "span" : "strong", format.number(value))),
      ...(weighed ? [best, ...results] : [...results, best]),
      // A simulated patient's table has only half the page.
      !(weighed && has("truth")) && numeric("Training visits", "support", format.integer),
    ];
    const toggle = () => {
      showsAll = !showsAll;
      show(options, isWhatIf);
      node.querySelector("button").focus();
    };
    node.classList.toggle("weighed", weighed);
    fill(
      node,
      caption(options, outcomes[0], planned, weighed, isWhatIf),
      table(columns, showsAll ? options : first),
      first.length < options.length &&
        button(showsAll ? "Show fewer" : `Show all ${options.length} options`, toggle, "quiet"),
      weighed && footnote(outcomes, has("interval")),
    );
  }

  return { node, show };
}

function outcomeColumns(options, outcome, planned, weighed) {
  const show = format.expectedFormat(outcome);
  const column = (label, key, cell) =>
    options.some((option) => estimate(option, outcome)[key] != null) &&
    { label, numeric: true, cell: (option) => cell(estimate(option, outcome)) };
  const expected = ({ expected_outcome: value, interval }) => [
    el(planned || weighed ? "span" : "strong", show(value)),
    interval && el(weighed ? "small" : "span.muted", ` (${format.range(interval, show)})`),
  ];
  const risk = [weighed ? `Risk of ${outcome.event} ` : "Risk ", `by ${format.horizon(outcome)}`];
  return [
    column(weighed ? outcome.name : planned ? "Next visit" : "Expected", "expected_outcome", expected),
    column(risk.map((words) => el("span.own-line", words)), "risk", (it) => format.chance(it.risk)),
  ];
}

function caption(options, outcome, planned, weighed, isWhatIf) {
  const draws = (key) => options.some((option) => drawn(option)[key] != null);
  const aim = format.aim(outcome);
  const sum = weighed ? `${outcome.name} with the others weighed in, ${format.direction(outcome)}` : aim;
  return el(
    "p.caption",
    el("span", planned ? `Long-term sum of ${sum}` : `Expected ${weighed && !draws("truth") ? "utility" : aim}`),
    isWhatIf && badge("what if", "warning"),
    !isWhatIf &&
      legend([draws("interval") && ["90% interval", "series-0.band"], draws("truth") && ["Truth", "series-5.diamond"]]),
  );
}

function footnote(outcomes, hasIntervals) {
  const aims = outcomes.map(format.aim).join("; ");
  const intervals = hasIntervals && " Ranges are 90% intervals.";
  return el("small", `More utility is better. It weighs together: ${aims}.`, intervals);
}

function sharedAxis(domain, isChance) {
  const share = linear(domain, [0, 100]);
  const at = (value) => `${share(value)}%`;
  const marks = ticks(domain, 4).filter((value) => share(value) > 3 && share(value) < 97);
  const text = (value) => (isChance ? `${tickText(100 * value)}%` : tickText(value));
  const canvas = (style, ...content) => svg(`svg.strip.${style}`, { "aria-hidden": "true" }, content);

  function strip(option, isPick) {
    const { value, interval, truth } = drawn(option);
    return canvas(
      isPick ? "series-0" : "series-rest",
      marks.map((mark) => svg("line.grid", { x1: at(mark), x2: at(mark), y1: 0, y2: "100%" })),
      interval && svg("line.whisker", { x1: at(interval[0]), x2: at(interval[1]), y1: "50%", y2: "50%" }),
      value != null && svg("circle.dot", { cx: at(value), cy: "50%", r: 6 }),
      truth != null && svg("svg", { x: at(truth), y: "50%" }, svg("path.truth", { d: "M0-7 5 0 0 7-5 0Z" })),
    );
  }

  const labels = canvas("labels", marks.map((mark) => svg("text.middle", { x: at(mark), y: 14 }, text(mark))));
  return { labels: [el("span.unseen", "Plot"), labels], strip };
}

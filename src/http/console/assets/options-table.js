// Every option's expected outcome and interval, drawn on one axis.

import { el, fill, svg } from "./dom.js";
import * as format from "./format.js";
import { legend } from "./plot.js";
import { extent, linear, ticks, tickText } from "./scale.js";
import { button, table } from "./widgets.js";

export const FIRST_ROWS = 10;

/** A planner ranks by long-term value, so drawing its next outcome would contradict the order. */
const drawnValue = (option) => option.long_term_value ?? option.expected_outcome;
const drawnTruth = (option) => (option.long_term_value == null ? option.truth : undefined);

export const optionsDomain = (options) => extent(options.map((it) => [drawnValue(it), it.interval, drawnTruth(it)]));

/** `pick` is the treatment to stress, and `pickLabel` says why. */
export function optionsTable({ options, outcome, pick, pickLabel, domain = optionsDomain(options) }) {
  const node = el("div.options");
  const first = options.filter((option, rank) => rank < FIRST_ROWS || option.treatment === pick);
  const has = (key) => options.some((option) => option[key] != null);
  const show = format.expectedFormat(outcome);
  const planned = has("long_term_value");
  // The axis spans the hidden rows too, or it would blow up tiny differences among the first.
  const axis = sharedAxis(domain, !planned && format.isYesNo(outcome));

  const name = ({ treatment, extrapolated }) => [
    treatment,
    treatment === pick && el("span.pick", el("span.unseen", pickLabel)),
    extrapolated && el("span.muted", " (not given to similar patients)"),
  ];
  const expected = ({ expected_outcome: value, interval }) => [
    el(planned ? "span" : "strong", show(value)),
    interval && el("span.muted", ` (${format.range(interval, show)})`),
  ];

  function render(rows) {
    const numeric = (label, key, text) => has(key) && { label, numeric: true, cell: (option) => text(option[key]) };
    const columns = [
      { label: "Treatment", cell: name },
      { label: axis.labels, cell: (option) => axis.strip(option, option.treatment === pick) },
      numeric("Long term", "long_term_value", (value) => el("strong", format.number(value))),
      has("expected_outcome") && { label: planned ? "Next visit" : "Expected", numeric: true, cell: expected },
      numeric("Chance best", "probability_best", format.chance),
      numeric("Training visits", "support", format.integer),
    ];
    const toggle = () => {
      render(rows === first ? options : first);
      node.querySelector("button").focus();
    };
    const toggleLabel = rows === first ? `Show all ${options.length} options` : "Show fewer";
    fill(node, caption, table(columns, rows), first.length < options.length && button(toggleLabel, toggle, "quiet"));
  }

  const caption = el(
    "p.caption",
    el("span", `${planned ? "Long-term sum of" : "Expected"} ${format.aim(outcome)}`),
    legend([
      has("interval") && ["90% interval", "series-0.band"],
      options.some((option) => drawnTruth(option) != null) && ["Truth", "series-5.diamond"],
    ]),
  );
  render(first);
  return node;
}

function sharedAxis(domain, isChance) {
  const share = linear(domain, [0, 100]);
  const at = (value) => `${share(value)}%`;
  const marks = ticks(domain, 4).filter((value) => share(value) > 3 && share(value) < 97);
  const text = (value) => (isChance ? `${tickText(100 * value)}%` : tickText(value));
  const canvas = (style, ...content) => svg(`svg.strip.${style}`, { "aria-hidden": "true" }, content);

  function strip(option, isPick) {
    const [value, truth, { interval }] = [drawnValue(option), drawnTruth(option), option];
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

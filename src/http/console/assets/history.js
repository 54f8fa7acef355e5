// A patient's past, a page of visits at a time, so that a long chart opens as fast as a short one.

import { el, fill, focusOn } from "./dom.js";
import { selectField } from "./fields.js";
import { DASH, day, observed } from "./format.js";
import { outcomesOf, recorded } from "./outcomes.js";
import { timeline } from "./timeline.js";
import { correctVisit, reviewVisit, voidVisit } from "./visit-dialogs.js";
import { badge, button, card, named, stack, table } from "./widgets.js";

const PAGE_VISITS = 20;

/** Returns the node, and the function that draws it afresh on the page that was chosen. */
export function historyView(chart) {
  const node = el("div");
  let page = 0;

  function render() {
    const pages = pagesOf(chart.visits);
    if (pages.length === 0) return fill(node);
    page = Math.min(page, pages.length - 1);
    const body = stack();
    const done = () => focusOn(node.querySelector("h2") ?? document.querySelector("h1"));
    const show = (chosen) => {
      page = chosen;
      const steps = pages[page].map((visit) => step(visit, chart.program));
      fill(body, timeline(steps, outcomesOf(chart.program)), visitTable(chart, pages[page].toReversed(), done));
    };
    show(page);
    return fill(node, card({ title: "History", aside: pages.length > 1 && pager(pages, page, show) }, body));
  }

  return { node, render };
}

/** The latest page comes first. */
function pagesOf(visits) {
  const pages = [];
  for (let end = visits.length; end > 0; end -= PAGE_VISITS) {
    pages.push(visits.slice(Math.max(0, end - PAGE_VISITS), end));
  }
  return pages;
}

function pager(pages, value, show) {
  const choices = pages.map((visits, index) => [index, `${visits[0].visit} to ${visits.at(-1).visit}`]);
  const field = selectField({ name: "page", label: "Visits", choices, value });
  field.control.addEventListener("change", () => show(field.read()));
  return el("div.pager", field.node);
}

/** Another model's subtypes mean something else. */
function step({ recommendation, ...visit }, { model }) {
  return { ...visit, subtypes: recommendation?.model === model ? recommendation.subtypes : undefined };
}

function outcomeColumn(outcome) {
  const text = (known) => observed(outcome, known.outcome, known.event);
  return { label: outcome.name, numeric: true, cell: (visit) => text(recorded(visit, outcome)) };
}

function visitTable(chart, visits, done) {
  const action = (label, open, visit) =>
    named(`${label} visit ${visit.visit}`, button(label, () => open(chart, visit, done), "quiet"));
  const actions = (visit) =>
    el(
      "div.row-actions",
      visit.recommendation && action("Review", reviewVisit, visit),
      visit.treatment !== null && action("Correct", correctVisit, visit),
      action("Void", voidVisit, visit),
    );
  const columns = [
    { label: "Visit", cell: ({ visit }) => visit },
    { label: "Date", cell: ({ at, undated }) => (undated ? "undated" : el("time", { datetime: at }, day(at))) },
    { label: "Recommended", cell: ({ recommendation }) => recommendation?.treatment ?? DASH },
    { label: "Given", cell: ({ treatment }) => treatment ?? badge("open") },
    ...outcomesOf(chart.program).map(outcomeColumn),
    { label: el("span.unseen", "Actions"), cell: actions },
  ];
  return table(columns, visits);
}

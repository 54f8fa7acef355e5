// The small pieces that pages are made of.

import { el, fill, newId } from "./dom.js";
import { listed, sentence } from "./format.js";

export const link = (href, label) => el("a", { href }, label);
export const linkButton = (href, label, kind = "plain") => el(`a.button.${kind}`, { href }, label);
export const button = (label, onclick, kind = "plain") => el(`button.${kind}`, { type: "button", onclick }, label);
export const badge = (label, tone = "plain") => el(`span.badge.${tone}`, label);
export const madeUpBadge = (synthetic) => synthetic && badge("made-up patients", "warning");
export const notice = (tone, ...content) => el(`div.notice.${tone}`, { role: tone === "error" && "alert" }, content);
export const muted = (...content) => el("p.muted", content);
export const stack = (...content) => el("div.stack", content);
export const columns = (...content) => el("div.columns", content);
export const disclosure = (label, ...content) => el("details", el("summary", label), stack(content));

/** Gives a control a fuller name for screen readers, where its neighbours look the same. */
export function named(label, control) {
  control.setAttribute("aria-label", label);
  return control;
}

export function card({ title, aside }, ...content) {
  const id = newId();
  const head = el("div.card-head", el("h2", { id }, title), aside && el("div.actions", aside));
  return el("section.card", { "aria-labelledby": id }, head, content);
}

/** Takes `[label, value, note?]` for each figure. */
export function figures(...entries) {
  const figure = ([label, value, note]) => el("div", el("dt", label), el("dd", value, note && el("small", note)));
  return el("dl.figures", entries.filter(Boolean).map(figure));
}

/** Each column is `{label, cell: (row) => content, numeric?}`, or false. The first names its row. */
export function table(allColumns, rows) {
  const shown = allColumns.filter(Boolean);
  const cell = (tag, scope, { numeric }, content) => el(tag, { scope, class: numeric && "numeric" }, content);
  const [first, ...others] = shown;
  const line = (row) =>
    el("tr", cell("th", "row", first, first.cell(row)), others.map((it) => cell("td", null, it, it.cell(row))));
  const head = el("tr", shown.map((column) => cell("th", "col", column, column.label)));
  return el("div.scroller", el("table", el("thead", head), el("tbody", rows.map(line))));
}

const FEATURE_WARNINGS = {
  missing_feature: (names) => `No value for ${names}. The last known value stands in, if there is one.`,
  unknown_category: (names) => `Training never saw this value of ${names}, so it counts as missing.`,
};

/** Warnings that differ only in their feature become one line, since a model may have 300 features. */
export function warningList(warnings) {
  const lines = [...Map.groupBy(warnings, ({ code }) => code)].flatMap(([code, group]) =>
    code in FEATURE_WARNINGS
      ? FEATURE_WARNINGS[code](listed(group.map(({ feature }) => feature)))
      : group.map(({ detail }) => sentence(detail ?? code)),
  );
  return lines.length > 0 && notice("warning", lines.map((line) => el("p", line)));
}

/** Says that something was done, for as long as it takes to read. */
export function announce(text) {
  const message = el("span", text);
  message.style.animationDelay = `${2 + text.length / 8}s`;
  fill(document.querySelector("#announcement"), message);
}

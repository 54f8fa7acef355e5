// Labelled controls. A field is `{name, node, control, read, showError, ...}`, and is named as the API names it.

import { Problem } from "./api.js";
import { el, fill, newId } from "./dom.js";
import { button, named } from "./widgets.js";

/** `codes` and `mentions` claim the server's errors that do not give this field's name. */
function field({ name, label, hint, required, codes = [], mentions = [] }, control, parse, extra) {
  const [id, errorId, hintId] = [newId(), newId(), newId()];
  const error = el("div.field-error", { id: errorId });
  const hintNode = el("small", { id: hintId }, hint);
  control.id = id;
  control.required = Boolean(required);
  control.setAttribute("aria-describedby", `${errorId} ${hintId}`);

  function showError(...content) {
    fill(error, content);
    control.setAttribute("aria-invalid", content.length > 0);
  }

  function read() {
    const value = parse(control.value.trim());
    if (required && value === undefined) throw new Problem("required", "This is needed.");
    return value;
  }

  control.addEventListener("input", () => showError());
  const node = el("div.field", el("label", { for: id }, label), control, extra, hintNode, error);
  return { name, codes, mentions, node, control, read, showError, showHint: (text) => fill(hintNode, text) };
}

const input = ({ value, type = "text", autofocus, placeholder }, attributes) =>
  el("input", { type, value, autofocus, placeholder, autocomplete: "off", spellcheck: "false", ...attributes });

function suggestingInput(options) {
  const id = newId();
  const list = el("datalist", { id }, options.suggestions?.map((value) => el("option", { value })));
  return [input(options, { list: options.suggestions && id, autocapitalize: "off" }), list];
}

export function textField(options) {
  const [control, list] = suggestingInput(options);
  return field(options, control, (text) => text || undefined, list);
}

/** Not `type=number`, whose value a scroll wheel changes unseen. */
export function numberField(options) {
  const [control, list] = suggestingInput(options);
  control.inputMode = "decimal";
  const parse = (text) => {
    if (text === "") return undefined;
    const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
    if (!isNumber) throw new Problem("wrong_type", "Enter a number, such as 12.5.");
    return Number(text);
  };
  return field(options, control, parse, list);
}

/** Each choice is a string or `[value, label]`. `blank` labels the choice of nothing. */
export function selectField({ choices, blank, value, ...options }) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (blank !== undefined) pairs.unshift([undefined, blank]);
  const option = ([own, label]) => el("option", { value: String(own ?? ""), selected: own === value }, label);
  const control = el("select", pairs.map(option));
  return field(options, control, () => pairs[control.selectedIndex]?.[0]);
}

export function timeField({ value, ...options }) {
  const local = (time) => new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  const shown = value ? local(new Date(value)) : "";
  const control = input({ type: "datetime-local", value: shown });
  return field(options, control, (text) => {
    if (control.validity.badInput) throw new Problem("wrong_type", "Enter both the day and the time.");
    // The control drops the seconds, and that must not count as a correction.
    return text === shown || text === "" ? value : new Date(text).toISOString();
  });
}

/** A set of names, added one at a time. A name that was typed and not yet added counts too. */
export function namesField({ names: initial, ...options }) {
  const names = new Set(initial);
  const [control, list] = suggestingInput(options);
  const chips = el("div.chips");
  const show = () => fill(chips, [...names].map(chip));

  function chip(name) {
    const remove = () => {
      names.delete(name);
      show();
      // Like typing, this withdraws what was said or confirmed about the list as it was.
      control.dispatchEvent(new Event("input"));
      control.focus();
    };
    return named(`Remove ${name}`, button(name, remove, "chip"));
  }

  function add(event) {
    if (control.value.trim() === "") return;
    event.preventDefault();
    names.add(control.value.trim());
    control.value = "";
    show();
  }

  control.addEventListener("keydown", (event) => event.key === "Enter" && add(event));
  control.addEventListener("input", (event) => event.inputType === "insertReplacementText" && add(event));
  show();
  return field(options, control, (typed) => [...new Set([...names, typed])].filter(Boolean), [list, chips]);
}

export const nodesOf = (fields) => fields.map(({ node }) => node);
export const fieldGrid = (...fields) => el("div.field-grid", nodesOf(fields.flat()));

// Sends a form, and puts each refusal beside the field at fault. What was typed stays.

import { Problem } from "./api.js";
import { el, fill, focusOn } from "./dom.js";
import { nodesOf } from "./fields.js";
import { sentence } from "./format.js";
import { refresh } from "./links.js";
import { button, notice } from "./widgets.js";

/** Refusals that the user may overrule, with the words for doing so. */
const CONFIRMATIONS = {
  far_value: "It is right",
  lifts_exclusion: "Yes, that no longer holds",
  model_changes: "Accept these changes",
  similar_patient: "This is another person",
};
const STALE_CODES = ["stale_version", "visit_mismatch"];

/**
 * `submit(values, confirmed)` gets the values by field name, and the names of the fields whose refusal was overruled.
 * A patient's id has no field, and is among them as "patient". `layout` defaults to the fields, one below another.
 * The list of `fields` may grow later. A hidden field is not read, and takes no refusal.
 */
export function form({ fields = [], layout = nodesOf(fields), label, kind = "primary", secondary, submit }) {
  const general = el("div.form-error");
  const twin = el("div.form-error");
  const actions = el("div.actions", el(`button.${kind}`, label), secondary);
  const node = el("form.stack", { novalidate: true, onsubmit }, layout, twin, general, actions);
  const confirmation = (within) => within.querySelector(".confirmation input");

  async function onsubmit(event) {
    event.preventDefault();
    if (node.ariaBusy) return;
    const confirmed = fields.filter((field) => confirmation(field.node)?.checked);
    const names = [...confirmed.map(({ name }) => name), ...(confirmation(twin)?.checked ? ["patient"] : [])];
    fill(general);
    fields.filter((field) => !confirmed.includes(field)).forEach((field) => field.showError());
    const shown = fields.filter((field) => !field.node.closest("[hidden]"));
    const values = readAll(shown);
    if (!values) return;
    // A disabled button would lose the keyboard's focus.
    node.ariaBusy = "true";
    try {
      await submit(values, names);
    } catch (error) {
      const field = error instanceof Problem && fieldAtFault(shown, error);
      if (error.code === "similar_patient") showTwin(twin, error);
      else if (field) showBeside(field, error);
      else fill(general, explanation(error));
    } finally {
      node.ariaBusy = null;
    }
  }

  return node;
}

function readAll(fields) {
  const values = {};
  const unread = [];
  for (const field of fields) {
    try {
      values[field.name] = field.read();
    } catch (error) {
      field.showError(error.message);
      unread.push(field);
    }
  }
  if (unread.length === 0) return values;
  reveal(unread[0]);
  return null;
}

/** The API names a field at the start of its message, or in backticks. The longest name that fits is meant. */
function fieldAtFault(fields, { code, message }) {
  const leads = ({ name }) => message.startsWith(`${name} `) || message.startsWith(`${name}:`);
  const isMentioned = ({ name, mentions }) => [`\`${name}\``, ...mentions].some((words) => message.includes(words));
  return (
    fields.filter(leads).sort((a, b) => b.name.length - a.name.length)[0] ??
    fields.find(({ codes }) => codes.includes(code)) ??
    fields.find(isMentioned)
  );
}

/** The last clause of such a refusal tells a program how to overrule it; here the box does. */
const withoutAdvice = (message) => message.slice(0, message.lastIndexOf(";"));
const confirmationBox = (code) => el("label.confirmation", el("input", { type: "checkbox" }), CONFIRMATIONS[code]);

function showBeside(field, { code, message }) {
  const mayOverrule = code in CONFIRMATIONS;
  const detail = mayOverrule ? withoutAdvice(message) : message;
  const text = detail.replace(`${field.name}: `, "").replace(`${field.name} is `, "this is ").replaceAll("`", "");
  field.showError(el("p", sentence(text)), mayOverrule && confirmationBox(code));
  reveal(field);
}

function showTwin(node, { code, message }) {
  const risk = "A second chart for one person would lack their history and exclusions.";
  fill(node, notice("error", el("p", `${sentence(withoutAdvice(message))} ${risk}`), confirmationBox(code)));
  focusOn(node);
  // The box may lie below the window's edge, under a long form.
  node.scrollIntoView({ block: "center" });
}

function reveal({ control }) {
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}

function explanation({ code, message }) {
  if (STALE_CODES.includes(code)) {
    const text = "Someone else has changed this chart, so nothing was saved.";
    return notice("error", el("p", text), button("Reload the chart", refresh));
  }
  if (code === "unauthenticated") {
    return notice("error", el("p", "The server no longer accepts your token."), button("Sign in again", refresh));
  }
  return notice("error", sentence(message));
}

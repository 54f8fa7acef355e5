// The fields for what happened after a visit, by each outcome's kind.

import { Problem } from "./api.js";
import { numberField, selectField } from "./fields.js";
import { hasNumberLevels, isTime, isYesNo } from "./format.js";
import { recorded } from "./outcomes.js";

export const OUTCOMES_PREFIX = "outcomes.";

/** Starts from what `visit` holds. `patch(values)` is what was changed, as a merge patch. */
export function outcomeFields(outcomes, visit, { hint, required } = {}) {
  const groups = outcomes.map((outcome) => {
    const before = recorded(visit, outcome);
    const name = outcome.isSecondary ? OUTCOMES_PREFIX + outcome.name : "outcome";
    const label = `${isTime(outcome) ? "Time" : "Outcome"} (${outcome.name})`;
    const value = valueField(outcome, { name, label, hint, required, value: before.outcome });
    return { outcome, before, value, event: isTime(outcome) ? eventField(outcome, value, before.event) : undefined };
  });

  function patch(values) {
    const [main, secondary] = [{}, []];
    for (const { outcome, before, value, event } of groups) {
      const now = { outcome: values[value.name], event: event ? values[event.name] : before.event };
      const changed = Object.keys(now).filter((key) => now[key] !== before[key]);
      if (!outcome.isSecondary) changed.forEach((key) => (main[key] = now[key] ?? null));
      else if (changed.length > 0) secondary.push([outcome.name, secondaryValue(outcome, now)]);
    }
    return { ...main, ...(secondary.length > 0 && { outcomes: Object.fromEntries(secondary) }) };
  }

  return { fields: groups.flatMap(({ value, event }) => (event ? [value, event] : [value])), patch };
}

const secondaryValue = (outcome, now) => (now.outcome === undefined ? null : isTime(outcome) ? now : now.outcome);

function valueField(outcome, options) {
  const select = (choices) => selectField({ ...options, blank: "", choices });
  if (isYesNo(outcome)) return select([[true, outcome.yes], [false, outcome.no]]);
  if (!outcome.levels) return numberField(options);
  // A scale that was only found from the values takes other numbers too.
  if (!outcome.declared && hasNumberLevels(outcome)) return numberField({ ...options, suggestions: outcome.levels });
  const { value } = options;
  const isStored = (level) => (typeof value === "number" ? Number(level) : level) === value;
  const choices = outcome.levels.map((level) => [isStored(level) ? value : level, level]);
  // A stored value that is no level must survive an edit of the other fields.
  return select(value === undefined || outcome.levels.some(isStored) ? choices : [...choices, [value, String(value)]]);
}

function eventField(outcome, time, value) {
  const field = selectField({
    name: outcome.isSecondary ? `${time.name}.event` : "event",
    label: `Event (${outcome.event})`,
    hint: outcome.isSecondary ? "Censored: no event by that time" : "Censored, or empty: no event by that time",
    choices: [[true, "Event happened"], [false, "Censored"]],
    blank: "",
    value,
  });

  function read() {
    const [event, hasTime] = [field.read(), time.control.value.trim() !== ""];
    if (event !== undefined && !hasTime) throw new Problem("required", "This needs its time.");
    if (event === undefined && hasTime && outcome.isSecondary) throw new Problem("required", "The time needs this.");
    return event;
  }

  return { ...field, read };
}

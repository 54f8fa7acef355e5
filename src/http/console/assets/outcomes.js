// The outcomes of a program, a dataset or a schema, and where the API keeps each one's values.

import { isTime } from "./format.js";

/** An outcome may be called "constructor". */
export const member = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);

export const secondaryOf = ({ secondary = [] }) => secondary.map((outcome) => ({ ...outcome, isSecondary: true }));

/** The main one comes first. */
export const outcomesOf = (schema) => [schema.outcome, ...secondaryOf(schema)];

/** What an option, or a step of a forecast, expects of one outcome. */
export const estimate = (option, { name, isSecondary }) => (isSecondary ? member(option.outcomes, name) : option) ?? {};

/** What a visit holds of one outcome, as `{outcome, event}`. What has not come yet is undefined. */
export function recorded(visit, { name, isSecondary }) {
  const value = isSecondary ? member(visit.outcomes, name) : visit;
  const { outcome, event } = value?.constructor === Object ? value : { outcome: value };
  return { outcome: outcome ?? undefined, event: event ?? undefined };
}

export function isAwaited(visit, outcome) {
  const known = recorded(visit, outcome);
  return known.outcome === undefined || (isTime(outcome) && known.event === undefined);
}

// Values as words.

export const DASH = "–";

const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, minimumSignificantDigits: 3 });
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const conjunction = new Intl.ListFormat("en-GB");
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const moments = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** About three significant digits, for estimates. What somebody recorded is shown as it is. */
export function number(value, digits = precise) {
  if (value == null) return DASH;
  return (Math.abs(value) >= 100 || value === 0 ? whole : digits).format(value).replace("-", "−");
}

/** A belief is never rounded to certainty. */
export function chance(share) {
  if (share == null) return DASH;
  return share < 0.005 ? "<1%" : share >= 0.995 ? ">99%" : percent(share);
}

export const rough = (value) => number(Number(value.toPrecision(2)), brief);
export const percent = (share) => (share == null ? DASH : `${whole.format(100 * share)}%`);
export const integer = (value) => whole.format(value);
export const count = (amount, noun) => `${integer(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const range = ([low, high], show = number) => `${show(low)} to ${show(high)}`;
export const span = ({ min, max }) => range([min, max], (end) => number(end, brief));
export const day = (time) => days.format(new Date(time));
export const moment = (time) => moments.format(new Date(time));
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

/** A hash is known by its start. A UUID starts with the time, which its neighbours share. */
export const shortId = (id) => (id.includes("-") ? id.slice(-8) : id.slice(0, 8));

export function listed(names, most = 8) {
  const rest = names.length > most ? [`${names.length - most} more`] : [];
  return conjunction.format([...names.slice(0, most), ...rest]);
}

export const KINDS = {
  number: "Number",
  yes_no: "Yes or no",
  count: "Count",
  ordinal: "Ordered scale",
  time_to_event: "Time to an event",
};

export const isYesNo = (outcome) => outcome.type === "yes_no";
export const isTime = (outcome) => outcome.type === "time_to_event";
export const horizon = (outcome) => number(outcome.event_horizon, brief);

/** Only levels that are rising numbers are recorded as numbers. */
export const hasNumberLevels = ({ levels }) =>
  levels.map(Number).every((level, index, all) => Number.isFinite(level) && (index === 0 || level > all[index - 1]));

/** An expected yes/no outcome is the chance of yes. */
export const expectedFormat = (outcome) => (isYesNo(outcome) ? percent : number);

export function observed(outcome, value, event) {
  if (value == null) return DASH;
  if (typeof value === "boolean") return value ? outcome.yes : outcome.no;
  const text = typeof value === "number" ? String(Number(value.toPrecision(6))) : value;
  return event == null ? text : `${text} (${event ? "event" : "censored"})`;
}

/** What an expected outcome is a number of. */
export function measure(outcome) {
  const { name, yes, levels } = outcome;
  if (isYesNo(outcome)) return `chance that ${name} is ${yes}`;
  if (isTime(outcome)) return `event-free ${name} up to ${horizon(outcome)}`;
  if (!levels || hasNumberLevels(outcome)) return name;
  return `${name} (${outcome.min} is ${levels[0]}, ${outcome.max} is ${levels.at(-1)})`;
}

export const direction = (outcome) => (outcome.goal === "minimize" ? "lower is better" : "higher is better");
export const aim = (outcome) => `${measure(outcome)}, ${direction(outcome)}`;

export function aims({ outcome, secondary = [] }) {
  const others = secondary.length > 0 ? `; weighed with ${listed(secondary.map(({ name }) => name))}` : "";
  return `Outcome: ${aim(outcome)}${others}`;
}

export const METHODS = {
  seq_gsm: "SEQ-GSM",
  kds: "KDS planner",
  pomdp: "POMDP planner",
  kernel: "Kernel planner",
  mixture_of_experts: "Mixture of experts",
};

export function method({ method: name = "seq_gsm", latent = "mixture" }) {
  return name === "seq_gsm" ? `${METHODS[name]}, ${latent}` : METHODS[name];
}

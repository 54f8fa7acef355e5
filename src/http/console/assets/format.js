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

export const isYesNo = (outcome) => outcome.type === "yes_no";

/** An expected yes/no outcome is the chance of yes. */
export const expectedFormat = (outcome) => (isYesNo(outcome) ? percent : number);

export function observed(outcome, value) {
  if (value == null) return DASH;
  if (typeof value === "boolean") return value ? outcome.yes : outcome.no;
  return String(Number(value.toPrecision(6)));
}

export const measure = (outcome) => (isYesNo(outcome) ? `chance that ${outcome.name} is ${outcome.yes}` : outcome.name);
export const direction = (outcome) => (outcome.goal === "minimize" ? "lower is better" : "higher is better");
export const aim = (outcome) => `${measure(outcome)}, ${direction(outcome)}`;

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

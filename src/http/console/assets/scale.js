// Axes: their ends and their round numbers.

/** The least and the greatest of the values that are present, with a margin. */
export function extent(values, margin = 0.08) {
  const present = values.flat(Infinity).filter(Number.isFinite);
  if (present.length === 0) return [0, 1];
  const low = present.reduce((a, b) => Math.min(a, b));
  const high = present.reduce((a, b) => Math.max(a, b));
  const room = (high - low) * margin || Math.abs(high) * margin || 1;
  return [low - room, high + room];
}

export const linear = ([low, high], [from, to]) => (value) => from + ((value - low) / (high - low)) * (to - from);

/** About `wanted` multiples of 1, 2 or 5 times a power of ten. */
export function ticks([low, high], wanted, leastStep = 0) {
  const rough = Math.max((high - low) / wanted, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power * 1.4 >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

export const tickText = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 }).replace("-", "−");

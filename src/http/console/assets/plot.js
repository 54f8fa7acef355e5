// Plots in SVG. Each is drawn at its real width, so its text keeps one size on every screen.

import { el, fill, svg } from "./dom.js";
import { linear, ticks, tickText } from "./scale.js";

const LABEL_LETTERS = 18;

/**
 * An axis is `{domain, format?, ticks?, whole?, title?}`. `marks({x, y})` gets the scales, and returns what to draw.
 * Plots with one `gutter` and one horizontal domain line up.
 */
export function plot({ title, x: across, y: up, marks, legend, height = 200, gutter = 48 }) {
  const canvas = svg("svg.plot", { height, role: "img", "aria-label": title });
  const frame = el("div", canvas);
  const floor = height - (across.title ? 42 : across.ticks?.length === 0 ? 6 : 24);

  function draw(width) {
    const x = linear(across.domain, [gutter, width - 8]);
    const y = linear(up.domain, [floor, 8]);
    const rule = (value) => [
      svg("line.grid", { x1: gutter, x2: width - 8, y1: y(value), y2: y(value) }),
      svg("text.end", { x: gutter - 10, y: y(value) + 4 }, label(up, value)),
    ];
    const mark = (value) => svg("text.middle", { x: x(value), y: floor + 18 }, label(across, value));
    fill(
      canvas,
      ticksOf(up, height / 45).map(rule),
      ticksOf(across, width / 80).map(mark),
      across.title && svg("text.middle", { x: (gutter + width) / 2, y: height - 5 }, across.title),
      marks({ x, y }),
    );
  }

  const observer = new ResizeObserver(([{ contentRect }]) => {
    if (!frame.isConnected) observer.disconnect();
    else if (contentRect.width > 0) draw(contentRect.width);
  });
  observer.observe(frame);
  return el("figure", el("figcaption", el("span", title), legend), frame);
}

const ticksOf = (axis, wanted) => axis.ticks ?? ticks(axis.domain, wanted, axis.whole ? 1 : 0);

function label({ format = tickText }, value) {
  const text = format(value);
  return text.length > LABEL_LETTERS ? [`${text.slice(0, LABEL_LETTERS - 1)}…`, svg("title", text)] : text;
}

/** Takes `[label, style]` for each entry, where a style is classes such as `series-1.dashed`. */
export function legend(entries) {
  return el("span.legend", entries.filter(Boolean).map(([text, style]) => el("span", el(`i.${style}`), text)));
}

export function line({ x, y }, points, style = "series-0") {
  return svg(`polyline.line.${style}`, { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });
}

export function dots({ x, y }, points, style = "series-0") {
  const dot = ([a, b, title]) => svg(`circle.dot.${style}`, { cx: x(a), cy: y(b), r: 4.5 }, svg("title", title));
  return points.map(dot);
}

export function whisker({ x, y }, at, [low, high], style = "series-0") {
  return svg(`line.whisker.${style}`, { x1: x(at), x2: x(at), y1: y(low), y2: y(high) });
}

export function block({ x, y }, [left, right], [low, high], style, title) {
  const box = { x: x(left), y: y(high), width: x(right) - x(left), height: y(low) - y(high), rx: 2 };
  return svg(`rect.block.${style}`, box, svg("title", title));
}

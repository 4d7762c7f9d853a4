// A whole video from left to right: relevance as a curve, and spans marked under it.

/** @import { Span } from "./types.js" */

/**
 * Spans that touch, or are at most `gapSeconds` apart, as one.
 * @type {(spans: Span[], gapSeconds?: number) => Span[]}
 */
export function joined(spans, gapSeconds = 0) {
  /** @type {Span[]} */
  const runs = [];
  for (const { start, end } of spans) {
    const last = runs.at(-1);
    if (last && start - last.end <= gapSeconds) last.end = end;
    else runs.push({ start, end });
  }
  return runs;
}

/**
 * A gap of a frame or two is too small to draw or to name.
 * @type {(spans: Span[]) => Span[]}
 */
export const asSeen = (spans) => joined(spans, 0.25);

/** @type {(tag: string, attributes: Record<string, string | number>) => SVGElement} */
function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/** @type {(duration: number, relevance?: number[], spans?: Span[]) => SVGElement} */
export function strip(duration, relevance = [], spans = []) {
  const step = 100 / relevance.length;
  const heights = relevance.map((value, at) => `V${19 - 18 * value}H${(at + 1) * step}`);
  const drawing = svg("svg", {
    class: relevance.length ? "strip" : "strip bare",
    viewBox: relevance.length ? "0 0 100 26" : "0 16 100 14",
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  drawing.append(
    svg("path", { class: "relevance", d: `M0 20${heights.join("")}V20Z` }),
    svg("rect", { class: "track", y: 21, width: 100, height: 5 }),
    ...asSeen(spans).map(({ start, end }) => {
      const width = Math.max(0.8, (100 * (end - start)) / duration);
      const x = Math.min((100 * start) / duration, 100 - width);
      return svg("rect", { class: "pick", x, y: 21, width, height: 5 });
    }),
  );
  return drawing;
}

/**
 * How far across an element the pointer is, from 0 to 1.
 * @type {(event: MouseEvent, across: Element) => number}
 */
export function shareAt(event, across) {
  const { left, width } = across.getBoundingClientRect();
  return Math.min(Math.max((event.clientX - left) / width, 0), 1);
}

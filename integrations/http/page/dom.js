// Small things that every view needs. Text only ever enters the page as text nodes.

export const CLIP_SECONDS = 2;
export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (text, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, text);

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function clock(seconds) {
  const whole = Math.round(seconds);
  const two = (number) => String(Math.floor(number % 60)).padStart(2, "0");
  return whole < 3600
    ? `${Math.floor(whole / 60)}:${two(whole)}`
    : `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}

/** Spans that are only a frame or two apart, as one. */
export function joined(spans) {
  const runs = [];
  for (const { start, end } of spans) {
    if (start - runs.at(-1)?.end <= 0.25) runs.at(-1).end = end;
    else runs.push({ start, end });
  }
  return runs;
}

/** Where to start playing a result: at its line, or else at the span that holds its best frame. */
export const bestStart = ({ line, spans, poster }) =>
  line?.start ?? (joined(spans).findLast((span) => span.start <= poster) ?? spans[0]).start;

export const spanText = ({ start, end }) => `${clock(start)}–${clock(Math.max(end, Math.round(start) + 1))}`;

/** The words that matched, after their time or kind. */
export const lineParts = ({ kind, text, start }) => [
  element("span", { className: "quiet" }, `${start === null ? kind : clock(start)} `),
  element("q", {}, text),
];

/** The whole video from left to right: relevance as a curve, and the spans marked under it. */
export function strip(duration, relevance, spans) {
  const svg = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const name in attributes) made.setAttribute(name, attributes[name]);
    return made;
  };
  const step = 100 / relevance.length;
  const heights = relevance.map((value, at) => `V${19 - 18 * value}H${(at + 1) * step}`);
  const drawing = svg("svg", {
    class: "strip",
    viewBox: "0 0 100 26",
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });
  drawing.append(
    svg("path", { class: "relevance", d: `M0 20${heights.join("")}V20Z` }),
    svg("rect", { class: "track", y: 21, width: 100, height: 5 }),
    ...joined(spans).map(({ start, end }) => {
      const width = Math.max(0.8, (100 * (end - start)) / duration);
      const x = Math.min((100 * start) / duration, 100 - width);
      return svg("rect", { class: "pick", x, y: 21, width, height: 5 });
    }),
  );
  return drawing;
}

/** Where in the video a click on its strip points. */
export function secondsAt(event, duration) {
  const { left, width } = event.target.closest(".strip").getBoundingClientRect();
  return (Math.max(0, event.clientX - left) / width) * duration;
}

/** Gives a function whose every call aborts the signal that the call before it gave. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

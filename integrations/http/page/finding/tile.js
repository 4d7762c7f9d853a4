// One video in the grid.

/** @import { State } from "../base/address.js" */
/** @import { Cut, Found, Line } from "../base/types.js" */
import { go, link, onPlainClick } from "../base/address.js";
import { button, element, quiet } from "../base/dom.js";
import { asSeen, joined, shareAt, strip } from "../base/strip.js";
import { clock, dayText, spanText } from "../base/words.js";
import { collect } from "../collecting/target.js";
import { asksSomething, searchText } from "./asked.js";
import { findLike } from "./box.js";
import { scrubAcross, stopScrubbing } from "./scrubbing.js";
import { playOrPause, thumbnail } from "./thumbnails.js";

const ROUGH = "Stills for now. It will move once indexing has refined this video.";

/**
 * Where to start playing a result: at its line, or else at the span that holds its best frame.
 * @type {(found: Found) => number}
 */
export const bestStart = ({ line, spans, poster }) =>
  line?.start ?? (asSeen(spans).findLast((span) => span.start <= (poster ?? 0)) ?? spans[0]).start;

/**
 * What its thumbnail plays. Without a search, the whole video.
 * @type {(found: Found, asked: State) => Cut[]}
 */
export function cutsOf({ id, spans, duration }, asked) {
  const parts = asksSomething(asked) ? joined(spans) : [{ start: 0, end: duration }];
  return parts.map(({ start, end }) => ({ video: id, start, end: Math.min(end, duration), note: searchText(asked) }));
}

/** @type {(line: Line) => HTMLElement} */
const quoted = ({ kind, text, start }) =>
  element("div", { className: "line" }, quiet(`${start === null ? kind : clock(start)} `), element("q", {}, text));

/** @type {(text: string, title?: string) => HTMLElement} */
const badge = (text, title = "") => element("span", { className: `badge ${text.toLowerCase()}`, title }, text);

/** @type {(found: Found, asked: State) => HTMLLIElement} */
export function tile(found, asked) {
  const { duration, spans, line, date } = found;
  const isMatch = asksSomething(asked);
  const moving = thumbnail(found.urls);
  const marks = element(
    "span",
    { className: "marks" },
    found.offline && badge("Offline"),
    found.rough && badge("Rough", ROUGH),
    found.picked_by.includes("people") && badge("Corrected", found.why),
  );
  const length = element("span", { className: "badge" }, clock(duration));
  const frame = element("div", { className: "frame" }, moving, marks, length);
  const whole = isMatch ? strip(duration, found.relevance, spans) : strip(duration);
  const picture = element("div", { className: "picture" }, frame, whole);
  scrubAcross(picture, frame, found);

  const opened = { ...asked, video: found.id, t: String(isMatch ? bestStart(found) : 0) };
  const open = onPlainClick((event) => {
    const onStrip = event.target instanceof Node && whole.contains(event.target);
    stopScrubbing();
    go({ ...opened, t: onStrip ? (shareAt(event, whole) * duration).toFixed(1) : opened.t }, { step: "opened" });
  });
  const detail = isMatch ? asSeen(spans).map(spanText).join(", ") : date && dayText(date);
  const anchor = element(
    "a",
    { href: link(opened), onclick: open, draggable: false },
    picture,
    element("div", { className: "name", title: found.path }, found.name),
    element("div", { className: "quiet times" }, detail),
    line && line.kind !== "name" && quoted(line),
  );
  anchor.dataset.video = found.id;
  for (const type of ["mouseenter", "mouseleave", "focus", "blur"]) {
    anchor.addEventListener(type, () => playOrPause(moving));
  }
  const title = isMatch ? "Add what the thumbnail plays to a collection" : "Add the whole video to a collection";
  const actions = element(
    "div",
    { className: "tile-actions" },
    button("More like this", () => findLike(found)),
    button("Collect", () => collect(cutsOf(found, asked)), { title }),
  );
  return element("li", { className: "tile" }, anchor, actions);
}

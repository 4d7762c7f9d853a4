// In and out points, on whole frames. The frames that are shown at both belong to the cut.

/** @import { Span, Video } from "../base/types.js" */
import { $, isTyping, latest } from "../base/dom.js";
import { playOut, seek, timeOf } from "../base/media.js";
import { exactClock, lengthText } from "../base/words.js";
import { isShowing, screen } from "./screen.js";
import { goBackwards, goForwards, stop } from "./shuttle.js";

const nextSignal = latest();
/** @type {Video | null} */
let video = null;
/** @type {Span} */
let marked = { start: 0, end: 0 };
let keep = () => {};
let isHoldingK = false;

/** @param {Span} span */
export function mark({ start, end }) {
  const duration = video?.duration ?? 0;
  marked = { start, end: Math.min(end, duration) };
  $("#in-time").textContent = exactClock(start);
  $("#out-time").textContent = exactClock(marked.end);
  $("#play-marked").textContent = `Play ${lengthText(marked.end - start)}`;
  const { style, classList } = $("#player-strip");
  style.setProperty("--in", String(start / duration));
  style.setProperty("--out", String(marked.end / duration));
  classList.toggle("marked", start > 0 || marked.end < duration);
}

/**
 * The frame this many after the one that is shown.
 * @type {(video: Video, later?: number) => Span}
 */
function frame({ fps, first_frame, duration }, later = 0) {
  const last = Math.round((duration - first_frame) * fps) - 1;
  const shown = Math.min(Math.floor((timeOf(screen) - first_frame) * fps + 0.001), last);
  const number = Math.max(0, Math.min(shown + later, last));
  return { start: first_frame + number / fps, end: first_frame + (number + 1) / fps };
}

/** @type {(video: Video, later: number) => void} */
function step(video, later) {
  stop();
  seek(screen, frame(video, later).start);
}

/** @type {Record<string, (video: Video) => unknown>} */
const ACTIONS = {
  i(video) {
    const { start } = frame(video);
    mark({ start, end: start < marked.end - 0.001 ? marked.end : video.duration });
  },
  o(video) {
    const { end } = frame(video);
    mark({ start: end > marked.start + 0.001 ? marked.start : 0, end });
  },
  j: (video) => (isHoldingK ? step(video, -1) : goBackwards()),
  k: stop,
  l: (video) => (isHoldingK ? step(video, 1) : goForwards()),
  ",": (video) => step(video, -1),
  ".": (video) => step(video, 1),
  p() {
    stop();
    seek(screen, marked.start);
    playOut(screen, marked, nextSignal()).catch(() => {});
  },
  a: () => keep(),
};

/** @param {string} key */
function act(key) {
  if (key !== "a") forgetEnd();
  if (video && isShowing(video)) ACTIONS[key](video);
}

/** Whatever the user does next takes over from playing the marked part. */
const forgetEnd = () => void nextSignal();

/**
 * @param {Video | null} now The marks stay while it is the same video.
 * @param {string} label Of the button that keeps the marked part.
 * @param {(span: Span) => unknown} onKeep
 */
export function showMarks(now, label = "", onKeep = () => {}) {
  const isNew = now?.id !== video?.id;
  video = now;
  keep = () => onKeep(marked);
  $("#marks").hidden = !now;
  $("#keep").textContent = label;
  if (isNew) mark({ start: 0, end: now?.duration ?? 0 });
}

for (const control of $("#marks").querySelectorAll("button")) {
  control.onclick = () => act(control.getAttribute("aria-keyshortcuts")?.toLowerCase() ?? "");
}
$("#player").addEventListener("pointerdown", forgetEnd);
$("#player").addEventListener("close", forgetEnd);
addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  const isOurs = Object.hasOwn(ACTIONS, key) && !(event.ctrlKey || event.metaKey || event.altKey || isTyping(event));
  if (!isOurs || !$("#marks").checkVisibility() || document.querySelector("dialog[open]:not(#player)")) return;
  event.preventDefault();
  isHoldingK ||= key === "k";
  if (!event.repeat || isHoldingK || ",.".includes(key)) act(key);
});
addEventListener("keyup", ({ key }) => {
  if (key?.toLowerCase() === "k") isHoldingK = false;
});
addEventListener("blur", () => {
  isHoldingK = false;
});

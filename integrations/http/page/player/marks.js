// In and out points, on whole frames. The frames that are shown at both belong to the cut.

/** @import { Span, Video } from "../base/types.js" */
import { $, latest } from "../base/dom.js";
import { playOut, seek } from "../base/media.js";
import { report } from "../base/toasts.js";
import { exactClock, lengthText } from "../base/words.js";
import { followPauses, frameShown, hold, step } from "./paused.js";
import { isShowing, screen } from "./screen.js";
import { goBackwards, goForwards, stop } from "./shuttle.js";

const SHUTTLE_KEYS = ["j", "k", "l"];

const nextSignal = latest();
/** @type {Video | null} */
let video = null;
/** @type {Span} */
let marked = { start: 0, end: 0 };
let isUsersOwn = false;
let keep = () => {};
let isHoldingK = false;
/** @type {Promise<unknown>} A mark waits for its frame, and the keys after it wait for the mark. */
let acting = Promise.resolve();

/** @param {Span} span */
function draw({ start, end }) {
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

/** @param {Span} span */
export function mark(span) {
  isUsersOwn = true;
  draw(span);
}

/**
 * It never replaces points that the user has set and not yet kept.
 * @param {Span} span
 */
export function suggest(span) {
  if (!isUsersOwn) draw(span);
}

/** @type {(video: Video, direction: 1 | -1) => void} */
function stopAndStep(video, direction) {
  stop();
  step(video, direction);
}

/** @type {Record<string, (video: Video) => unknown>} */
const ACTIONS = {
  async i(own) {
    const { start } = await frameShown(own);
    if (own === video) mark({ start, end: start < marked.end - 0.001 ? marked.end : own.duration });
  },
  async o(own) {
    const { end } = await frameShown(own);
    if (own === video) mark({ start: end > marked.start + 0.001 ? marked.start : 0, end });
  },
  j: goBackwards,
  k() {
    stop();
    hold();
  },
  l: goForwards,
  ",": (own) => stopAndStep(own, -1),
  ".": (own) => stopAndStep(own, 1),
  p() {
    stop();
    seek(screen, marked.start);
    playOut(screen, marked, nextSignal()).catch(() => {});
  },
  a() {
    isUsersOwn = false;
    keep();
  },
};

/** Whatever the user does next takes over from playing the marked part. */
const forgetEnd = () => void nextSignal();

/** @param {string} key */
function act(key) {
  const own = video;
  if (key !== "a") forgetEnd();
  if (!own || !(isShowing(own) || SHUTTLE_KEYS.includes(key))) return;
  acting = acting.then(() => own === video && ACTIONS[key](own)).catch(report);
}

/**
 * @param {Video | null} now The marks stay while it is the same video.
 * @param {string} label Of the button that keeps the marked part.
 * @param {(span: Span) => unknown} onKeep
 */
export function showMarks(now, label = "", onKeep = () => {}) {
  const isNew = now !== video;
  video = now;
  keep = () => onKeep(marked);
  followPauses(now);
  $("#marks").hidden = !now;
  $("#keep").textContent = label;
  if (!isNew) return;
  isUsersOwn = false;
  draw({ start: 0, end: now?.duration ?? 0 });
}

for (const control of $("#marks").querySelectorAll("button")) {
  control.onclick = ({ detail: clicks }) => {
    if (clicks) screen.focus({ preventScroll: true }); // So that the space bar plays.
    act(control.getAttribute("aria-keyshortcuts")?.toLowerCase() ?? "");
  };
}
$("#player").addEventListener("pointerdown", forgetEnd);
$("#player").addEventListener("close", forgetEnd);
addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
  if (!Object.hasOwn(ACTIONS, key) || !screen.checkVisibility() || document.querySelector(".small[open]")) return;
  event.preventDefault();
  isHoldingK ||= key === "k";
  const meant = (isHoldingK && { j: ",", l: "." }[key]) || key;
  if (!event.repeat || ",.".includes(meant)) act(meant);
});
addEventListener("keyup", ({ key }) => {
  if (key?.toLowerCase() === "k") isHoldingK = false;
});
addEventListener("blur", () => {
  isHoldingK = false;
});

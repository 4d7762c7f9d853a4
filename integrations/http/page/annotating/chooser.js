// Choose up to five clips of a video for a sentence. Picks that were not saved wait for the next time.

/** @import { Child } from "../base/dom.js" */
/** @import { Video } from "../base/types.js" */
import * as api from "../base/api.js";
import { button, element, fill, latest, reducedMotion } from "../base/dom.js";
import { playOut, retrying, seek } from "../base/media.js";
import { clock, messageOf } from "../base/words.js";

const CLIP_SECONDS = 2;
const MOST_CLIPS = 5;
const PART_SECONDS = 240; // An hour's 1,800 clips are too many to show at once.

/** @type {Map<string, Set<number>>} */
const drafts = new Map();

/** @type {(video: Video, query: string) => void} */
export const dropDraft = (video, query) => void drafts.delete(`${video.id} ${query}`);

/** @param {Video} video */
function previewOf(video) {
  const screen = element("video", { src: video.proxy, muted: true, controls: true, playsInline: true });
  const nextSignal = latest();
  /** @param {number[]} starts */
  async function playClips(starts) {
    const signal = nextSignal();
    for (const start of starts) {
      seek(screen, start);
      await playOut(screen, { start, end: start + CLIP_SECONDS }, signal).catch(() => {});
      if (signal.aborted) return;
    }
  }
  // Removing it from the page pauses it too.
  screen.onpause = () => screen.paused && !screen.ended && nextSignal();
  return { screen, playClips };
}

/**
 * @param {Video} video
 * @param {string} query
 * @param {number[]} starts
 * @param {(starts: number[]) => Promise<unknown>} save
 * @param {{name?: Child, other: Child}} parts A field for the name, and a button beside "Save".
 */
export function chooser(video, query, starts, save, { name, other }) {
  const chosen = drafts.get(`${video.id} ${query}`) ?? new Set(starts);
  drafts.set(`${video.id} ${query}`, chosen);
  const ordered = () => [...chosen].sort((a, b) => a - b);
  const { screen, playClips } = previewOf(video);
  const clips = element("div", { className: "clips", role: "group", ariaLabel: "Clips" });
  const status = element("p", { className: "quiet", role: "status" });

  function refresh() {
    for (const clip of clips.querySelectorAll("button")) clip.ariaPressed = String(chosen.has(Number(clip.value)));
    fill(status, `${chosen.size} of ${MOST_CLIPS} chosen: ${ordered().map(clock).join(", ") || "none"}`);
  }

  /** @param {number} start */
  function toggle(start) {
    if (!chosen.delete(start)) {
      if (chosen.size === MOST_CLIPS) return fill(status, `A thumbnail has at most ${MOST_CLIPS} clips. Take one out.`);
      chosen.add(start);
      if (!reducedMotion.matches) playClips([start]);
    }
    refresh();
  }

  /** @type {(from: number, to: number, step: number) => number[]} */
  const times = (from, to, step) =>
    Array.from({ length: Math.ceil((Math.min(to, video.duration) - from) / step) }, (_, n) => from + n * step);

  /** @param {number} start */
  const clip = (start) =>
    element(
      "button",
      { type: "button", value: String(start), onclick: () => toggle(start) },
      retrying(element("img", { loading: "lazy", alt: "", src: api.clipStillUrl(video.id, start) })),
      element("span", { className: "badge" }, clock(start)),
    );

  function showPart() {
    fill(clips, ...times(Number(parts.value), Number(parts.value) + PART_SECONDS, CLIP_SECONDS).map(clip));
    refresh();
  }

  const parts = element("select", { ariaLabel: "Part of the video", onchange: showPart });
  for (const from of times(0, video.duration, PART_SECONDS)) parts.add(new Option(`From ${clock(from)}`, String(from)));
  parts.selectedIndex = Math.floor((ordered()[0] ?? 0) / PART_SECONDS);
  showPart();

  function clear() {
    chosen.clear();
    refresh();
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    save(ordered()).then(
      () => dropDraft(video, query),
      (error) => fill(status, messageOf(error)),
    );
  }

  const watch = button("Play them", () => playClips(ordered()));
  const side = element(
    "div",
    { className: "side" },
    screen,
    status,
    element("div", { className: "chips" }, watch, button("Clear", clear), parts.length > 1 && parts),
    name,
    element("div", { className: "chips" }, element("button", { className: "primary" }, "Save"), other),
  );
  const task = element("p", {}, "Choose up to five clips that show ", element("strong", {}, `“${query}”`));
  return element("form", { className: "chooser", onsubmit }, task, side, clips);
}

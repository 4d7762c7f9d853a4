// While the video is paused, the picture is the server's own frame, decoded as an export decodes it.
// A browser's is often a frame ahead of its clock, a proxy has fewer frames, and Firefox misplaces some files.

/** @import { Span, Video } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, element } from "../base/dom.js";
import { seek, timeOf } from "../base/media.js";
import { isShowing, screen } from "./screen.js";
import { isGoingBackwards } from "./shuttle.js";

/** Timestamps are often rounded to milliseconds. */
const MARGIN_SECONDS = 0.004;

/** @type {Video | null} */
let video = null;
/** @type {Span | null} The frame that it is paused at. Until the server answers, that is a guess. */
let position = null;
/** @type {number | null} */
let wanted = null;
/** @type {Promise<void> | null} */
let fetching = null;
let releases = 0;
let steppedTo = Number.NaN;
let painted = "";

/** @param {string} url */
function paint(url) {
  URL.revokeObjectURL(painted);
  painted = url;
  screen.style.backgroundImage = url && `url("${url}")`;
  screen.classList.toggle("exact", Boolean(url));
}

function release() {
  releases += 1;
  position = wanted = null;
  paint("");
}

/** @type {(id: string, seconds: number) => Promise<{span: Span, url: string}>} */
async function fetched(id, seconds) {
  const { span, picture } = await api.sourceFrame(id, seconds);
  const url = URL.createObjectURL(picture);
  await element("img", { src: url }).decode();
  return { span, url };
}

/** One request at a time, however fast the keys are pressed. */
async function fetchWanted() {
  while (video && wanted !== null) {
    const [seconds, before] = [Math.max(0, Math.min(wanted, video.duration - MARGIN_SECONDS)), releases];
    wanted = null;
    const frame = await fetched(video.id, seconds).catch(() => null);
    if (before !== releases) {
      URL.revokeObjectURL(frame?.url ?? "");
      continue;
    }
    paint(frame?.url ?? "");
    $("#inexact").hidden = Boolean(frame);
    if (frame && wanted === null) position = frame.span;
  }
  fetching = screen.ariaBusy = null;
}

/** @type {(video: Video, seconds: number) => Span} */
function guess({ fps, first_frame, duration }, seconds) {
  const last = Math.round((duration - first_frame) * fps) - 1;
  const number = Math.max(0, Math.min(Math.floor((seconds - first_frame) * fps + 0.001), last));
  return { start: first_frame + number / fps, end: first_frame + (number + 1) / fps };
}

/** @type {(seconds: number, expected: Span) => void} */
function ask(seconds, expected) {
  [wanted, position] = [seconds, expected];
  screen.ariaBusy = "true";
  fetching ??= fetchWanted();
}

export function hold() {
  if (!video || position || !isShowing(video) || !screen.paused || isGoingBackwards()) return;
  ask(timeOf(screen), guess(video, timeOf(screen)));
}

/** @type {(video: Video) => Promise<Span>} */
export async function frameShown(video) {
  const atFirst = guess(video, timeOf(screen));
  hold();
  if (position) await fetching;
  return position ?? atFirst;
}

/** @type {(video: Video, direction: 1 | -1) => void} */
export function step(video, direction) {
  const from = position ?? guess(video, timeOf(screen));
  const start = direction > 0 ? from.end : from.start - 1 / video.fps;
  const seconds = direction > 0 ? from.end + MARGIN_SECONDS : from.start - MARGIN_SECONDS;
  if (seconds < 0 || seconds >= video.duration) return hold();
  ask(seconds, { start: Math.max(0, start), end: start + 1 / video.fps });
  seek(screen, start);
  steppedTo = screen.currentTime;
}

/** @param {Video | null} now */
export function followPauses(now) {
  if (now?.id !== video?.id) $("#inexact").hidden = true;
  video = now;
}

for (const type of ["play", "emptied"]) screen.addEventListener(type, release);
for (const type of ["pause", "seeked"]) screen.addEventListener(type, hold);
screen.addEventListener("seeking", () => Math.abs(screen.currentTime - steppedTo) < MARGIN_SECONDS || release());

// The player's picture and the strip under it: the video's own file if it can be, and else its proxy.

/** @import { Span, Video } from "../base/types.js" */
import { $, fill, latest, reducedMotion } from "../base/dom.js";
import { load, play, seek, timeOf, unload } from "../base/media.js";
import { shareAt, strip } from "../base/strip.js";
import { messageOf } from "../base/words.js";

export const screen = $("#screen", HTMLVideoElement);

const note = $("#player-note");
const track = $("#player-strip");
const nextSignal = latest();
/** What is loaded: a video's id, or a summary's URL. */
let loaded = "";

/** @param {Video} video */
function whyProxy({ changed, offline, path }) {
  if (changed) return "The file has changed since it was indexed. Run “gtpsearch index” again to play or export it.";
  if (offline) return "The file is offline.";
  return path.includes("://") ? "The file is on another server." : "This browser cannot play the file.";
}

/** @type {(name: string, urls: (string | null)[], seconds: number, noteFor: (url: string) => string) => Promise<void>} */
async function start(name, urls, seconds, noteFor) {
  const [signal, isNew] = [nextSignal(), loaded !== name];
  try {
    if (isNew) {
      [loaded, screen.onerror] = ["", null];
      const url = await load(screen, urls, signal);
      loaded = name;
      note.textContent = noteFor(url);
      screen.onerror = () => {
        loaded = ""; // A file can also fail midway.
        start(name, urls.slice(urls.indexOf(url) + 1), timeOf(screen) || seconds, noteFor);
      };
    }
    seek(screen, seconds);
    // Only now: asked any earlier, it may start from 0 before the seek.
    if (!(isNew && reducedMotion.matches)) play(screen);
  } catch (error) {
    if (!signal.aborted) note.textContent = messageOf(error);
  }
}

/** @type {(video: Video, seconds: number) => Promise<void>} */
export function playFrom(video, seconds) {
  const copy = `${whyProxy(video)} This is its small silent copy${video.rough ? ", of stills for now" : ""}.`;
  $("#player").classList.remove("summary");
  return start(video.id, [video.source, video.proxy], seconds, (url) => (url === video.proxy ? copy : ""));
}

/** @type {(url: string, seconds: number) => Promise<void>} */
export function playSummary(url, seconds) {
  $("#player").classList.add("summary");
  return start(url, [url], seconds, () => "This is the summary.");
}

/** @param {Video} video */
export const isShowing = (video) => loaded === video.id;

export function clearScreen() {
  nextSignal();
  [loaded, screen.onerror, note.textContent] = ["", null, ""];
  unload(screen);
  fill(track);
}

/** @type {(video: Video, relevance?: number[], spans?: Span[]) => void} */
export function showStrip(video, relevance, spans) {
  fill(track, strip(video.duration, relevance, spans));
  track.onclick = (event) => playFrom(video, shareAt(event, track) * video.duration);
  screen.ontimeupdate = () => track.style.setProperty("--at", String(timeOf(screen) / video.duration));
}

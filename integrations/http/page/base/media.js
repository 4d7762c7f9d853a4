// Load, seek and play <video> elements. A file's own clock may not start at 0, but ours always does.

/** @import { Span } from "./types.js" */
import { RETRY_SECONDS } from "./requests.js";

/** Browsers round a time down, and would show the frame before the one that starts at it. */
const PAST_START_SECONDS = 0.002;
/** Stopping takes a moment, in which the next shot would flash up. */
const BEFORE_END_SECONDS = 0.04;

/** @type {WeakMap<HTMLVideoElement, number>} The browser's time when `load` had just loaded the file. */
const origins = new WeakMap();

/** @type {(screen: HTMLVideoElement) => number} */
const origin = (screen) => origins.get(screen) ?? 0;

/** @type {(screen: HTMLVideoElement) => number} */
export const timeOf = (screen) => screen.currentTime - origin(screen);

/** @type {(screen: HTMLVideoElement, seconds: number) => void} */
export function seek(screen, seconds) {
  screen.currentTime = origin(screen) + Math.max(0, seconds) + PAST_START_SECONDS;
}

/**
 * A browser may refuse until the user has clicked. Its controls then show that it is paused.
 * @type {(screen: HTMLVideoElement) => void}
 */
export const play = (screen) => void screen.play().catch(() => {});

/** @param {HTMLVideoElement} screen */
export function unload(screen) {
  screen.removeAttribute("src");
  screen.load();
}

/** @type {(screen: HTMLVideoElement, types: string[], signal: AbortSignal) => Promise<void>} */
export const firstOf = (screen, types, signal) =>
  new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const settled = new AbortController();
    const options = { signal: settled.signal };
    const settle = () => {
      settled.abort();
      signal.aborted ? reject(signal.reason) : resolve();
    };
    for (const type of types) screen.addEventListener(type, settle, options);
    signal.addEventListener("abort", settle, options);
  });

/**
 * Load the first of these that the browser can play, and give it.
 * @type {(screen: HTMLVideoElement, urls: (string | null)[], signal: AbortSignal) => Promise<string>}
 */
export async function load(screen, urls, signal) {
  for (const url of urls) {
    if (!url) continue;
    screen.src = url;
    await firstOf(screen, ["loadedmetadata", "error"], signal);
    origins.set(screen, screen.currentTime);
    if (screen.videoWidth) return url; // One that knows only the sound's codec reports no error.
  }
  throw new Error("This video cannot be played.");
}

/**
 * Play on from here, and pause at the span's end.
 * @type {(screen: HTMLVideoElement, span: Span, signal: AbortSignal) => Promise<void>}
 */
export async function playOut(screen, { end }, signal) {
  play(screen);
  // "timeupdate" alone comes only four times a second.
  const timer = setInterval(() => screen.dispatchEvent(new Event("tick")), 10);
  try {
    while (!screen.error && !screen.ended && timeOf(screen) < end - BEFORE_END_SECONDS) {
      await firstOf(screen, ["tick", "timeupdate"], signal);
    }
  } finally {
    clearInterval(timer);
  }
  screen.pause();
}

/**
 * Such an element cannot tell a busy server from any other failure, so each is tried again.
 * @template {HTMLImageElement | HTMLVideoElement} Media
 * @param {Media} media
 * @param {() => void} [giveUp]
 */
export function retrying(media, giveUp) {
  const waits = [...RETRY_SECONDS];
  const again = () => media.src && media.setAttribute("src", media.src);
  media.addEventListener("error", () => {
    const seconds = waits.shift();
    if (seconds) setTimeout(again, 1000 * seconds);
    else giveUp?.();
  });
  return media;
}

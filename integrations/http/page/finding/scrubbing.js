// Moving the pointer across a tile runs through its whole video. All tiles share one <video> for it.

/** @import { Playable } from "../base/types.js" */
import { element } from "../base/dom.js";
import { seek, unload } from "../base/media.js";
import { shareAt } from "../base/strip.js";
import { clock } from "../base/words.js";

/** A pointer on its way elsewhere loads nothing. */
const REST_MS = 120;
const LAST_FRAME_SECONDS = 0.05;

const screen = element("video", { muted: true, playsInline: true, preload: "metadata", tabIndex: -1 });
const time = element("span", { className: "badge" });
const cover = element("div", { className: "scrub" }, screen, time);
/** @type {number | null} */
let wanted = null;
let resting = 0;

// A seek that is cut short shows nothing, so each waits for the one before it.
function follow() {
  if (wanted === null || !screen.readyState || screen.seeking) return;
  seek(screen, Math.min(wanted, screen.duration - LAST_FRAME_SECONDS));
  wanted = null;
}

screen.onloadedmetadata = follow;
screen.onseeked = () => {
  cover.classList.add("shown");
  follow();
};

export function stopScrubbing() {
  clearTimeout(resting);
  cover.remove();
  cover.classList.remove("shown");
  if (screen.src) unload(screen);
}

/** @type {(area: HTMLElement, frame: HTMLElement, video: Playable) => void} */
export function scrubAcross(area, frame, video) {
  area.onpointerleave = stopScrubbing;
  area.onpointermove = (event) => {
    if (cover.parentElement !== frame) {
      if (!event.movementX) return; // The page has scrolled under it.
      stopScrubbing();
      frame.append(cover);
      resting = setTimeout(() => screen.setAttribute("src", video.proxy), REST_MS);
    }
    const share = shareAt(event, frame);
    wanted = share * video.duration;
    time.textContent = `${clock(wanted)} / ${clock(video.duration)}`;
    cover.style.setProperty("--at", String(share));
    follow();
  };
}

// Play a collection through. While one <video> plays a cut, the other loads the next.

/** @import { KeptCut } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, latest } from "../base/dom.js";
import { firstOf, load, play, playOut, seek, unload } from "../base/media.js";
import { report } from "../base/toasts.js";

const screens = [...$("#reel").querySelectorAll("video")];
const control = $("#play-through");
const nextSignal = latest();

/** @type {(screen: HTMLVideoElement, cut: KeptCut, signal: AbortSignal) => Promise<void>} */
async function cue(screen, cut, signal) {
  const { source, proxy } = await api.video(cut.video, signal);
  await load(screen, [source, proxy], signal);
  seek(screen, cut.start);
  await firstOf(screen, ["seeked", "error"], signal);
}

/** @param {number} index */
function markRow(index) {
  for (const [at, row] of [...$("#cuts").children].entries()) row.ariaCurrent = at === index ? "true" : null;
}

/** @type {(cuts: KeptCut[], from: number) => Promise<void>} */
export async function playThrough(cuts, from) {
  const signal = nextSignal();
  const ahead = [...cuts.entries()].filter(([index, cut]) => index >= from && !cut.gone);
  /** @param {number} turn */
  const prepare = (turn) => turn < ahead.length && cue(screens[turn % 2], ahead[turn][1], signal);
  for (const screen of screens) screen.pause();
  control.textContent = "Stop";
  control.onclick = () => resetReel(cuts);
  try {
    await prepare(0);
    for (const [turn, [index, cut]] of ahead.entries()) {
      for (const [at, screen] of screens.entries()) screen.hidden = at !== turn % 2;
      markRow(index);
      await Promise.all([playOut(screens[turn % 2], cut, signal), prepare(turn + 1)]);
    }
  } catch (error) {
    report(error);
  }
  if (!signal.aborted) resetReel(cuts);
}

/** @param {KeptCut[]} cuts */
export function resetReel(cuts) {
  nextSignal();
  markRow(-1);
  const first = cuts.find((cut) => !cut.gone);
  for (const screen of screens) {
    unload(screen);
    screen.onclick = () => (!screen.src ? playThrough(cuts, 0) : screen.paused ? play(screen) : screen.pause());
  }
  $("#reel").style.backgroundImage = first ? `url("${api.cutStillUrl(first)}")` : "";
  control.textContent = "Play through";
  control.onclick = () => playThrough(cuts, 0);
}

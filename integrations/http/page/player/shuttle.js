// J, K and L, as in an editor: backwards, stop and forwards. Each further press doubles the speed.

import { $ } from "../base/dom.js";
import { play, seek, timeOf } from "../base/media.js";
import { screen } from "./screen.js";

const FASTEST = 8;
const BACKWARDS_EVERY_MS = 50;

let speed = 0;
let backwards = 0;

/** @param {number} wanted */
function setSpeed(wanted) {
  speed = Math.max(-FASTEST, Math.min(wanted, FASTEST));
  clearInterval(backwards);
  screen.playbackRate = Math.max(1, speed);
  $("#speed").textContent = speed < 0 ? `◀ ${-speed}×` : speed > 1 ? `${speed}× ▶` : "";
}

export const isGoingBackwards = () => speed < 0;

export function stop() {
  setSpeed(0);
  screen.pause();
}

export function goForwards() {
  setSpeed(screen.paused ? 1 : 2 * screen.playbackRate);
  play(screen);
}

/** Browsers cannot play backwards, so it seeks as often as the decoder keeps up. */
export function goBackwards() {
  screen.pause();
  setSpeed(speed < 0 ? 2 * speed : -1);
  const [from, since] = [timeOf(screen), performance.now()];
  backwards = setInterval(() => {
    const seconds = from + (speed * (performance.now() - since)) / 1000;
    if (!screen.seeking || seconds <= 0) seek(screen, seconds);
    if (seconds <= 0) stop();
  }, BACKWARDS_EVERY_MS);
}

// The browser's own controls take over.
screen.addEventListener("play", () => speed < 0 && !screen.paused && setSpeed(1));
screen.addEventListener("pause", () => speed > 0 && screen.paused && setSpeed(0));
screen.addEventListener("emptied", () => setSpeed(0));

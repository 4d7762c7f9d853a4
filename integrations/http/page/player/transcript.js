// What is said in the open video. A click plays a line, and the one being said is marked.

/** @import { Line, Video } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, element, fill, latest, quiet } from "../base/dom.js";
import { timeOf } from "../base/media.js";
import { report } from "../base/toasts.js";
import { clock } from "../base/words.js";
import { isShowing, playFrom, screen } from "./screen.js";

const list = $("#transcript ol");
const tracks = $("#transcript select", HTMLSelectElement);
const nextSignal = latest();

/** @type {(video: Video, line: Line) => HTMLElement} */
function row(video, { text, start }) {
  const parts = [quiet(clock(start ?? 0)), element("span", { dir: "auto" }, text)];
  const onclick = () => playFrom(video, start ?? 0);
  return element("li", {}, element("button", { className: "plain", onclick }, ...parts));
}

/** @type {(video: Video, lines: Line[]) => void} */
function follow(video, lines) {
  const now = isShowing(video) ? timeOf(screen) : -1;
  const said = list.children[lines.findLastIndex(({ start, end }) => (start ?? 0) <= now && now < (end ?? 0))];
  if (said?.ariaCurrent) return;
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (!(said instanceof HTMLElement)) return;
  said.ariaCurrent = "true";
  if (!list.matches(":hover")) list.scrollTop = said.offsetTop - list.clientHeight / 3;
}

/** @type {(video: Video | null, track?: string) => Promise<void>} */
export async function showTranscript(video, track = "0") {
  const signal = nextSignal();
  $("#transcript").hidden ||= !video;
  if (!video) return;
  try {
    const { tracks: names, lines } = await api.transcript(video.id, track, signal);
    $("#transcript").hidden = !names.length;
    fill(tracks, ...names.map((name, number) => element("option", { value: String(number) }, name)));
    Object.assign(tracks, { value: track, hidden: names.length < 2 });
    tracks.onchange = () => showTranscript(video, tracks.value);
    fill(list, ...lines.map((line) => row(video, line)));
    screen.addEventListener("timeupdate", () => follow(video, lines), { signal });
    follow(video, lines);
  } catch (error) {
    report(error);
  }
}

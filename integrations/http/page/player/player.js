// One video, opened over the page: play it from a moment, search inside it, and cut from it.

/** @import { State } from "../base/address.js" */
/** @import { Video } from "../base/types.js" */
import { stopCorrecting } from "../annotating/correction.js";
import { address, go } from "../base/address.js";
import * as api from "../base/api.js";
import { $, latest, onSubmit } from "../base/dom.js";
import { report } from "../base/toasts.js";
import { dayText, messageOf } from "../base/words.js";
import { trim } from "../collecting/changes.js";
import { collect } from "../collecting/target.js";
import { asksSomething, parameters, searchOf, searchText } from "../finding/asked.js";
import { bestStart } from "../finding/tile.js";
import { mark, showMarks } from "./marks.js";
import { clearMatch, showMatch, tell } from "./match.js";
import { clearScreen, isShowing, playFrom, screen, showStrip } from "./screen.js";
import { summarise } from "./summary.js";
import { showTranscript } from "./transcript.js";

const dialog = $("#player", HTMLDialogElement);
const inside = $("#inside input", HTMLInputElement);
const nextSignal = latest();
/** @type {Video | null} */
let video = null;
let shownKey = "";

/** @param {Video | null} now */
function showVideo(now) {
  video = now;
  Object.assign($("#player-name"), { textContent: now?.name ?? "", title: now?.path ?? "" });
  $("#player-facts").textContent = now ? `${dayText(now.date)} · ${now.width}×${now.height}` : "";
  showTranscript(now);
  if (now) return;
  clearScreen();
  showMarks(null);
  $("#summary", HTMLFormElement).reset();
}

/**
 * The marks become those of a collection's cut. Gives where it starts.
 * @type {(video: Video, state: State, signal: AbortSignal) => Promise<number>}
 */
async function startTrimming(video, state, signal) {
  const [collection, index] = [await api.collection(state.collection ?? "", signal), Number(state.cut)];
  const cut = collection.cuts[index];
  if (cut?.video !== video.id) throw new Error("This cut is no longer in the collection.");
  showMarks(video, "Save the trim", (span) =>
    trim(collection.number, index, cut, span).then((done) => done && leave(), report),
  );
  mark(cut);
  return cut.start;
}

/** @type {(state: State, asked: State, signal: AbortSignal) => Promise<void>} */
async function open(state, asked, signal) {
  const now = video ?? (await api.video(state.video ?? "", signal));
  if (!video) showVideo(now);
  showStrip(now);
  showMarks(now, "Collect", (span) => collect([{ video: now.id, ...span, note: searchText(asked) }]));
  const start = state.cut ? await startTrimming(now, state, signal) : Number(state.t) || 0;
  const isPlaced = "t" in state || !asksSomething(asked);
  if (isPlaced) playFrom(now, start);
  if (!asksSomething(asked)) return;
  const [found] = (await api.search(parameters(asked, { video: now.id, moments: "true" }), signal)).results;
  if (found) showMatch(now, asked, found, isPlaced ? start : bestStart(found));
  else tell("This video does not pass the filters.");
  if (!isPlaced && (found || !isShowing(now))) playFrom(now, found ? bestStart(found) : 0);
}

/** @param {State} state */
export function showPlayer(state) {
  const asked = state.in ? { query: state.in } : searchOf(state);
  const key = state.video ? JSON.stringify([state.video, asked, state.t, state.cut]) : "";
  if (key === shownKey) return;
  shownKey = key;
  const signal = nextSignal();
  stopCorrecting();
  clearMatch();
  if (video?.id !== state.video) showVideo(null);
  dialog.classList.toggle("trimming", Boolean(state.cut));
  if (!key) return dialog.close();
  if (!dialog.open) dialog.showModal();
  inside.value = asked.query ?? "";
  open(state, asked, signal).catch((error) => signal.aborted || tell(messageOf(error)));
}

/** @param {State} changes */
function reopen(changes = {}) {
  shownKey = "";
  go({ ...address(), ...changes }, { replace: true, step: history.state });
}

function leave() {
  if (history.state === "opened") history.back();
  else go({ ...address(), video: "", t: "", in: "", cut: "" }, { replace: true });
}

$("#close").onclick = leave;
dialog.oncancel = (event) => {
  event.preventDefault();
  if (!stopCorrecting()) leave();
};
// A browser lets a page refuse `cancel` only once in a row, but Esc itself always.
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !dialog.open || document.querySelector(".small[open]")) return;
  dialog.oncancel?.(event);
});
dialog.onmousedown = ({ target, detail: clicks, clientX: x, clientY: y }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  if (target === dialog && clicks < 2 && (x < left || x > right || y < top || y > bottom)) leave();
};
onSubmit("#inside", () => {
  reopen({ t: "", in: inside.value.trim() });
  screen.focus(); // For J, K and L.
});
onSubmit("#summary", () => video && summarise(video, nextSignal(), reopen));
addEventListener("corrected", () => dialog.open && reopen({ t: "" }));

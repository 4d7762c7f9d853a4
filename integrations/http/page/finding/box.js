// The search box, and the example beside it: a picture, or a video to find more like.

/** @import { State } from "../base/address.js" */
/** @import { Found, Span } from "../base/types.js" */
import { address, go, only } from "../base/address.js";
import * as api from "../base/api.js";
import { $, button, element, fill, isTyping, latest, onSubmit, signButton } from "../base/dom.js";
import { dismiss, pin, toast } from "../base/toasts.js";
import { messageOf } from "../base/words.js";
import { EXAMPLE, FILTERS, hasExample } from "./asked.js";

const TYPING_PAUSE_MS = 400;

const box = $("#search input", HTMLInputElement);
const picker = $("#picture", HTMLInputElement);
const usualHint = box.placeholder;
const nextSignal = latest();
let typing = 0;
let keepsExample = false;

/**
 * A new search keeps only the filters, which stay in sight.
 * @type {(asked: State, how?: Parameters<typeof go>[1]) => void}
 */
const start = (asked, how) => go({ ...asked, ...only(address(), ["not", ...FILTERS]) }, how);

/**
 * While someone types, the results follow, but the history gains only one entry.
 * @param {string} [step]
 */
function search(step) {
  const query = box.value.trim();
  const example = keepsExample || !query ? only(address(), EXAMPLE) : {};
  start({ query, ...example }, { replace: history.state === "typing", step });
}

/**
 * Of each clip, the example is the longest part that the thumbnail plays.
 * @param {Found} found
 */
export function findLike({ id, name, clips, spans }) {
  /** @param {Span} clip */
  const middle = (clip) => {
    const parts = spans.map((span) => [Math.max(clip.start, span.start), Math.min(clip.end, span.end)]);
    const [from, to] = parts.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a));
    return from < to ? Number(((from + to) / 2).toFixed(2)) : clip.start;
  };
  start({ like: id, at: clips.map(middle).join(), example: name });
}

/** @param {File | undefined} file */
async function usePicture(file) {
  if (!file) return;
  const signal = nextSignal();
  pin("picture", "Reading the picture…");
  try {
    start({ image: (await api.example(file, signal)).image, example: file.name });
    dismiss("picture");
  } catch (error) {
    if (!signal.aborted) toast("picture", messageOf(error)).classList.add("error");
  }
}

/** @param {State} state */
function showExample(state) {
  const addWords = () => {
    keepsExample = true;
    showExample(state);
    box.focus();
  };
  box.placeholder = keepsExample ? "Words to add to the example" : usualHint;
  const words = state.query ? ` and “${state.query}”` : "";
  $("#example").hidden = !hasExample(state);
  fill(
    $("#example"),
    element("span", { className: "name" }, `Like ${state.example ?? "the example"}${words}`),
    !keepsExample && button("Add words", addWords, { className: "plain" }),
    signButton("✕", "Remove the example", () => start({ query: state.query })),
  );
}

/** @param {State} state */
export function showBox(state) {
  clearTimeout(typing);
  if (box.value.trim() !== (state.query ?? "")) box.value = state.query ?? "";
  keepsExample = hasExample(state) && (Boolean(state.query) || (keepsExample && history.state === "typing"));
  showExample(state);
}

box.addEventListener("input", (event) => {
  clearTimeout(typing);
  if (!(event instanceof InputEvent && event.isComposing)) typing = setTimeout(search, TYPING_PAUSE_MS, "typing");
});
box.onblur = () => history.state === "typing" && history.replaceState(null, "");
onSubmit("#search", search);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event) || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  box.select();
});

$("#choose-picture").onclick = () => picker.click();
picker.onchange = async () => {
  await usePicture(picker.files?.[0]);
  picker.value = "";
};
addEventListener("paste", (event) => usePicture(event.clipboardData?.files[0]));
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  usePicture(event.dataTransfer.files[0]);
});

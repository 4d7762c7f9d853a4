// What a search asks besides its sentence: an example, what to push down, and the filters.

import { address, go } from "./address.js";
import { get, send } from "./api.js";
import { $, button, element } from "./dom.js";

const form = $("#filters");
const FIELDS = [...form.elements].map((field) => field.name).filter(Boolean);
const EXAMPLE = ["image", "like", "at", "example"];

const only = (state, names) =>
  Object.fromEntries(names.filter((name) => state[name]).map((name) => [name, state[name]]));

/** The part of the address that decides the results. */
export const searchOf = (state) => only(state, ["query", "all", ...EXAMPLE, ...FIELDS]);

export const asksSomething = ({ query, image, like }) => Boolean(query || image || like);

/** For the API, where `at` and `not` are lists. `example` is only a name to show. */
export function parameters(state, more = {}) {
  const { at, not, example, ...rest } = searchOf(state);
  const list = (name, text) =>
    (text ?? "").split(/[,，、]/).filter((part) => part.trim()).map((part) => [name, part]);
  return new URLSearchParams([...Object.entries({ ...rest, ...more }), ...list("at", at), ...list("not", not)]);
}

/** Of each clip, the example is the longest part that the thumbnail plays. */
export function findLike(video, clips, spans) {
  const middle = (clip) => {
    const parts = spans.map((span) => [Math.max(clip.start, span.start), Math.min(clip.end, span.end)]);
    const [start, end] = parts.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a));
    return start < end ? Number(((start + end) / 2).toFixed(2)) : clip.start;
  };
  const at = clips.map(middle).join();
  go({ ...only(address(), FIELDS), like: video.id, at, example: video.name });
}

export function showAsking(state) {
  for (const name of FIELDS) form[name].value = state[name] ?? "";
  const count = FIELDS.filter((name) => state[name]).length;
  $("#show-filters").textContent = count ? `Filters (${count})` : "Filters";
  const without = () => go(only(address(), ["query", "all", ...FIELDS]));
  const remove = Object.assign(button("✕", without, "plain"), { ariaLabel: "Remove the example" });
  const name = element("span", { className: "name" }, `Like ${state.example ?? "the example"}`);
  $("#example").replaceChildren(...(state.image || state.like ? [name, remove] : []));
}

async function usePicture(file) {
  if (!file) return;
  $("#example").textContent = "Reading the picture…";
  try {
    const { image } = await send("/images", file);
    go({ ...only(address(), ["query", ...FIELDS]), image, example: file.name });
  } catch (error) {
    $("#example").textContent = error.message;
  }
}

$("#picture").onchange = ({ target }) => usePicture(target.files[0]).then(() => (target.value = ""));
$("#choose-picture").onclick = () => $("#picture").click();
addEventListener("paste", (event) => usePicture(event.clipboardData.files[0]));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  usePicture(event.dataTransfer.files[0]);
});

$("#show-filters").onclick = async ({ target }) => {
  form.hidden = !form.hidden;
  target.ariaExpanded = !form.hidden;
  const folders = form.hidden ? [] : await get("/folders").catch(() => []);
  $("#folders").replaceChildren(...folders.map((value) => element("option", { value })));
};

function apply() {
  const typed = Object.fromEntries(FIELDS.map((name) => [name, form[name].value.trim()]));
  go({ ...searchOf(address()), ...typed });
}

form.onchange = apply;
$("#clear-filters").onclick = () => {
  form.reset();
  apply();
};

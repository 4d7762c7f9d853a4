// Show what the address says, and keep an eye on the store.

import { address, go, onPlainClick } from "./address.js";
import { get } from "./api.js";
import { searchOf, showAsking } from "./asking.js";
import { $, counted } from "./dom.js";
import { showPlayer } from "./player.js";
import { showQueue } from "./queue.js";
import { showResults, storeChanged } from "./results.js";

const TYPING_PAUSE_MS = 400;
const STATUS_EVERY_MS = 3000;

const box = $("#search").query;
let typing;

function show() {
  clearTimeout(typing);
  const state = address();
  const queue = state.view === "queue";
  if (box.value.trim() !== (state.query ?? "")) box.value = state.query ?? "";
  document.title = state.query ? `${state.query} · gtpsearch` : "gtpsearch";
  $("#results-view").hidden = queue;
  showQueue(queue);
  showAsking(state);
  showPlayer(state);
  showResults(state);
}

// While someone types, the results follow, but the history gains only one entry.
function search(step) {
  go({ ...searchOf(address()), all: null, query: box.value.trim() }, { replace: history.state === "typing", step });
}

function indexingText({ indexing, videos, rough }, progress) {
  const minutes = Math.ceil(progress?.left / 60);
  const time = minutes > 120 ? counted(Math.round(minutes / 60), "hour") : counted(minutes, "minute");
  const parts = [
    indexing && `Indexing is in progress: ${counted(videos, "video")} so far.`,
    rough && `${counted(rough, "video")} ${rough === 1 ? "is" : "are"} still rough, with stills for thumbnails.`,
    rough && !indexing && "The next indexing run refines them.",
    minutes && `About ${time} left${progress.quick ? " until all can be searched" : ""}.`,
  ];
  return parts.filter(Boolean).join(" ");
}

async function watchStore() {
  if (!document.hidden && !$("#sign-in").open) {
    try {
      const { progress, ...store } = await get("/status");
      const text = indexingText(store, progress);
      $("#indexing").hidden = !text;
      if ($("#indexing").textContent !== text) $("#indexing").textContent = text;
      storeChanged(store);
    } catch (error) {
      storeChanged({ error });
    }
  }
  setTimeout(watchStore, STATUS_EVERY_MS);
}

box.oninput = (event) => {
  clearTimeout(typing);
  if (!event.isComposing) typing = setTimeout(search, TYPING_PAUSE_MS, "typing");
};
box.onblur = () => history.state === "typing" && history.replaceState(null, "");
$("#search").onsubmit = (event) => {
  event.preventDefault();
  search();
};
$("#to-queue").onclick = onPlainClick(() => go({ view: "queue" }));
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input") && !$("dialog[open]")) {
    event.preventDefault();
    box.select();
  }
});
addEventListener("popstate", show);
show();
watchStore();

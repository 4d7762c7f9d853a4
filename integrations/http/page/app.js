// Show what the address says.

import { showQueue } from "./annotating/queue.js";
import { address, go, onPlainClick } from "./base/address.js";
import { $ } from "./base/dom.js";
import { showCollections } from "./collecting/view.js";
import "./finding/arrows.js";
import { showBox } from "./finding/box.js";
import { showFilters } from "./finding/filters.js";
import { notePlace, showResults } from "./finding/results.js";
import { watchStore } from "./finding/status.js";
import { showPlayer } from "./player/player.js";

const views = [.../** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll("header a"))];

/** @param {Event} [event] */
function show(event) {
  const [state, isReturn] = [address(), event instanceof PopStateEvent];
  if (isReturn) for (const dialog of ["#naming", "#export"]) $(dialog, HTMLDialogElement).close();
  notePlace();
  document.title = state.query ? `${state.query} · gtpsearch` : "gtpsearch";
  for (const anchor of views) anchor.ariaCurrent = anchor.dataset.view === (state.view ?? "") ? "page" : null;
  showBox(state);
  showFilters(state, isReturn);
  showQueue(state);
  showCollections(state);
  showPlayer(state);
  showResults(state, isReturn);
}

for (const anchor of views) anchor.onclick = onPlainClick(() => go({ view: anchor.dataset.view }));
// By the second click of a double click, another row or collection may lie under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof Element && event.target.closest("button:not(.repeats)"))) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
history.scrollRestoration = "manual";
addEventListener("popstate", show);
show();
watchStore();

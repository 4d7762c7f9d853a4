// The view of all collections, with one of them open.

/** @import { State } from "../base/address.js" */
/** @import { Collection, CollectionName } from "../base/types.js" */
import { address, choiceLink, go } from "../base/address.js";
import * as api from "../base/api.js";
import { $, fill, latest } from "../base/dom.js";
import { dismiss, report } from "../base/toasts.js";
import { canUndo, change, discard, undo } from "./changes.js";
import { extentText, offerExport } from "./exporting.js";
import { resetReel } from "./reel.js";
import { focusRow, showRows } from "./rows.js";
import { askForNew, askName } from "./target.js";

const view = $("#collections-view");
const undoButton = $("#undo", HTMLButtonElement);
const nextSignal = latest();
/** @type {Collection | null} */
let shown = null;
let trimmed = "";

/** @param {Collection | null} collection */
function showOne(collection) {
  const isSame = JSON.stringify(collection) === JSON.stringify(shown);
  shown = collection;
  $("#collection").hidden = !collection;
  if (!collection) return resetReel([]);
  const { name, cuts } = collection;
  undoButton.disabled = !canUndo(collection);
  if (isSame) return;
  $("#collection-name").textContent = name;
  $("#collection-extent").textContent = extentText(cuts);
  $("#collection").classList.toggle("empty", !cuts.length);
  showRows(collection);
  resetReel(cuts);
  $("#rename").onclick = () => askName("Rename", name, (name) => change(collection, { name }, "Renamed."));
  $("#delete").onclick = () => discard(collection).catch(report);
}

/** @type {(names: CollectionName[], open?: CollectionName) => void} */
function showNames(names, open) {
  const links = names.map((one) =>
    choiceLink({ view: "collections", collection: String(one.number) }, one.name, one === open, one.count),
  );
  fill($("#collection-names"), ...links);
  $("#no-collections").hidden = names.length > 0;
}

async function read() {
  const signal = nextSignal();
  try {
    const names = await api.collections();
    const wanted = [address().collection, localStorage.collection].map(Number);
    const open = wanted.flatMap((number) => names.filter((one) => one.number === number)).at(0) ?? names.at(0);
    signal.throwIfAborted();
    showNames(names, open);
    showOne(open ? await api.collection(String(open.number), signal) : null);
  } catch (error) {
    report(error);
  }
}

/** @param {State} state */
export function showCollections(state) {
  const wasHidden = view.hidden;
  view.hidden = state.view !== "collections";
  if (view.hidden && !shown) return;
  if (view.hidden) return showOne(null);
  if (wasHidden) scrollTo(0, 0);
  if (state.video) resetReel(shown?.cuts ?? []);
  else if (trimmed) queueMicrotask(focusRow.bind(null, Number(trimmed), "a")); // Once the player has closed.
  trimmed = state.cut ?? "";
  read();
}

undoButton.onclick = () => {
  dismiss("done");
  if (shown) undo(shown.number).catch(report);
};
$("#export-collection").onclick = () => read().then(() => shown && offerExport(shown.name, shown.cuts));
$("#new-collection").onclick = () => askForNew((number) => go({ view: "collections", collection: String(number) }));
addEventListener("focus", () => view.hidden || read()); // Another tab may have added to it.
addEventListener("collected", (event) => {
  if (view.hidden) return;
  const now = /** @type {CustomEvent<Collection | null>} */ (event).detail;
  if (now && now.number === shown?.number) showOne(now);
  read();
});

// A collection's cuts, one to a row: play from it, trim it, move it or remove it.

/** @import { Collection, KeptCut } from "../base/types.js" */
import { linkTo } from "../base/address.js";
import * as api from "../base/api.js";
import { $, element, fill, signButton } from "../base/dom.js";
import { retrying } from "../base/media.js";
import { report } from "../base/toasts.js";
import { exactClock, lengthText } from "../base/words.js";
import { change } from "./changes.js";
import { playThrough } from "./reel.js";

const list = $("#cuts");
/** @type {number | null} */
let dragged = null;

/** @type {(index: number, control: string) => void} */
export function focusRow(index, control) {
  const row = list.children[Math.min(index, list.children.length - 1)];
  const wanted = row?.querySelector(control);
  if (wanted instanceof HTMLElement) wanted.focus();
}

/** @type {(collection: Collection, from: number, to: number, control: string) => Promise<void>} */
async function move(collection, from, to, control) {
  const { cuts } = collection;
  if (to === from || !cuts[to]) return;
  const moved = cuts.toSpliced(from, 1).toSpliced(to, 0, cuts[from]);
  if (await change(collection, { cuts: moved }, `Moved to place ${to + 1}.`).catch(report)) focusRow(to, control);
}

/** @type {(collection: Collection, index: number) => Promise<void>} */
async function remove(collection, index) {
  const [cuts, { name }] = [collection.cuts.toSpliced(index, 1), collection.cuts[index]];
  if (await change(collection, { cuts }, `Removed a cut of ${name}.`).catch(report)) focusRow(index, "[title=Remove]");
}

/** @type {(item: HTMLElement, collection: Collection, index: number) => void} */
function allowDragging(item, collection, index) {
  item.draggable = true;
  item.ondragstart = ({ dataTransfer }) => {
    dragged = index;
    dataTransfer?.setData("application/x-gtpsearch-cut", "");
  };
  item.ondragend = () => {
    dragged = null;
  };
  item.ondragover = (event) => {
    if (dragged !== null) event.preventDefault();
  };
  item.ondrop = (event) => {
    event.preventDefault();
    if (dragged !== null) move(collection, dragged, index, ".still");
  };
}

/** @param {KeptCut} cut */
function troubleWith({ gone, changed, offline }) {
  if (gone) return "No longer in the library. Index it again to use it.";
  return changed ? "Its file has changed. Index it again." : offline && "Its file is offline.";
}

/** @type {(collection: Collection, index: number) => HTMLElement} */
function placeField(collection, index) {
  const [value, title] = [String(index + 1), "Its place. Type another to move it."];
  const field = element("input", { className: "place", value, title, ariaLabel: "Place", inputMode: "numeric" });
  field.onchange = () => {
    const place = Math.min(Number.parseInt(field.value, 10), collection.cuts.length);
    field.value = value;
    move(collection, index, place - 1, ".still");
  };
  return field;
}

/** @type {(collection: Collection, index: number) => HTMLElement} */
function row(collection, index) {
  const cut = collection.cuts[index];
  const onclick = () => playThrough(collection.cuts, index);
  const still = element(
    "button",
    { className: "still", ariaLabel: `Play from cut ${index + 1}`, disabled: cut.gone, onclick },
    !cut.gone && retrying(element("img", { loading: "lazy", alt: "", draggable: false, src: api.cutStillUrl(cut) })),
    element("span", { className: "badge" }, lengthText(cut.end - cut.start)),
  );
  const trouble = troubleWith(cut);
  const about = element(
    "div",
    { className: "about" },
    element("div", { className: "name" }, cut.name),
    element("div", { className: "quiet times" }, `${exactClock(cut.start)}–${exactClock(cut.end)}`),
    cut.note && element("div", { className: "quiet note", title: cut.note }, cut.note),
    trouble && element("div", { className: "fault" }, trouble),
  );
  const trimming = { view: "collections", collection: String(collection.number), video: cut.video, cut: String(index) };
  const controls = element(
    "div",
    { className: "controls" },
    !cut.gone && linkTo(trimming, { className: "button" }, "Trim"),
    signButton("↑", "Move up", () => move(collection, index, index - 1, "[title='Move up']")),
    signButton("↓", "Move down", () => move(collection, index, index + 1, "[title='Move down']")),
    signButton("✕", "Remove", () => remove(collection, index)),
  );
  const item = element("li", {}, placeField(collection, index), still, about, controls);
  allowDragging(item, collection, index);
  return item;
}

/** @param {Collection} collection */
export const showRows = (collection) => fill(list, ...collection.cuts.map((_, index) => row(collection, index)));

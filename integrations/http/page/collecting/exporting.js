// Ask how a collection or a search should be exported.

/** @import { Cut } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, fill, onSubmit } from "../base/dom.js";
import { downloadExport } from "../base/downloads.js";
import { counted, messageOf, totalText } from "../base/words.js";

const dialog = $("#export", HTMLDialogElement);
/** @type {{name: string, cuts: Cut[]}} */
let offered = { name: "", cuts: [] };

/** @type {(cuts: Cut[]) => string} */
export const extentText = (cuts) => `${counted(cuts.length, "cut")}, ${totalText(cuts)}`;

/** @type {(name: string, cuts: Cut[]) => void} */
export function offerExport(name, cuts) {
  offered = { name, cuts };
  $("#export h2").textContent = `Export “${name}”`;
  $("#export-extent").textContent = extentText(cuts);
  fill($("#export .fault"));
  dialog.showModal();
}

onSubmit("#export form", async () => {
  const format = $("#export :checked", HTMLInputElement).value;
  const order = { ...offered, format, handles: $("#handles", HTMLInputElement).value.trim() || "0" };
  try {
    downloadExport(order, await api.startExport(order));
    dialog.close();
  } catch (error) {
    fill($("#export .fault"), messageOf(error));
  }
});
$("#export .cancel").onclick = () => dialog.close();

// The collection that "Collect" adds to. This browser remembers it.

/** @import { CollectionName, Cut } from "../base/types.js" */
import { linkTo } from "../base/address.js";
import * as api from "../base/api.js";
import { $, element, fill, onSubmit } from "../base/dom.js";
import { offerUndo, report } from "../base/toasts.js";
import { counted, isSameName, messageOf, totalText } from "../base/words.js";
import { add, undo } from "./changes.js";

const dialog = $("#naming", HTMLDialogElement);
const nameField = $("#naming input", HTMLInputElement);
const menus = [$("#tools .target select", HTMLSelectElement), $("#marks .target select", HTMLSelectElement)];
/** @type {CollectionName[]} */
let known = [];
/** @type {(name: string) => Promise<unknown>} */
let onNamed = async () => {};

const target = () => known.find(({ number }) => String(number) === localStorage.collection) ?? known.at(0);

function showMenus() {
  for (const menu of menus) {
    const options = known.map(({ number, name }) => element("option", { value: String(number) }, name));
    fill(menu, ...options, element("option", { value: "" }, "New collection…"));
    menu.value = String(target()?.number);
    menu.closest("label")?.toggleAttribute("hidden", !known.length);
  }
}

async function readNames() {
  known = await api.collections().catch(() => known);
  showMenus();
}

/** @type {(title: string, name: string, action: (name: string) => Promise<unknown>) => void} */
export function askName(title, name, action) {
  onNamed = action;
  nameField.value = name;
  $("#naming h2").textContent = title;
  fill($("#naming p"));
  dialog.showModal();
  nameField.select();
}

/** @type {(name: string, cuts: Cut[]) => Promise<number>} */
async function addTo(name, cuts) {
  const now = await add(name, cuts);
  localStorage.collection = now.number;
  const open = linkTo({ view: "collections", collection: String(now.number) }, { className: "button" }, "Open");
  const text = `Added ${counted(cuts.length, "cut")} (${totalText(cuts)}) to “${now.name}”.`;
  if (cuts.length) offerUndo(text, () => undo(now.number), open);
  return now.number;
}

/** @param {(number: number) => unknown} [onMade] */
export const askForNew = (onMade) =>
  askName("New collection", "", async (name) => {
    await readNames();
    const taken = known.find((one) => isSameName(one.name, name));
    if (taken) throw new Error(`There is already a collection called “${taken.name}”.`);
    const number = await addTo(name, []);
    onMade?.(number);
  });

/** @param {Cut[]} cuts */
export async function collect(cuts) {
  await readNames(); // Another tab may have renamed or deleted it.
  const name = target()?.name;
  if (name) addTo(name, cuts).catch(report);
  else askName("Name your first collection", "", (name) => addTo(name, cuts));
}

onSubmit("#naming form", () =>
  onNamed(nameField.value).then(
    () => dialog.close(),
    (error) => fill($("#naming p"), messageOf(error)),
  ),
);
$("#naming .cancel").onclick = () => dialog.close();
for (const menu of menus) {
  menu.onchange = () => {
    if (menu.value) localStorage.collection = menu.value;
    else askForNew();
    showMenus();
  };
}
addEventListener("collected", readNames);
readNames();

// The filters: a form to type them in, and a chip for each one that counts.

/** @import { State } from "../base/address.js" */
import { address, asParameters, go, link, only } from "../base/address.js";
import * as api from "../base/api.js";
import { $, element, fill, latest, onSubmit, signButton } from "../base/dom.js";
import { Refusal } from "../base/requests.js";
import { report } from "../base/toasts.js";
import { lastPart, monthText } from "../base/words.js";
import { asksSomething, EXAMPLE, filtersOf, searchOf } from "./asked.js";

const form = $("#filters", HTMLFormElement);
const fields = [...form.querySelectorAll("input")];
const fault = $("#filter-fault");
const nextSignal = latest();
let shownKey = "";

/** @param {boolean} open */
async function unfold(open) {
  form.hidden = !open;
  $("#show-filters").ariaExpanded = String(open);
  if (!open) return;
  const folders = await api.folders().catch(() => []);
  fill($("#folders"), ...folders.map((value) => element("option", { value })));
}

/**
 * Show a refusal at its field, and tell whether it had one. Anything else clears the mark.
 * @param {unknown} error
 */
export function markFault(error) {
  const field = fields.find(({ name }) => error instanceof Refusal && name === error.field);
  for (const one of fields) one.ariaInvalid = one === field ? "true" : null;
  fault.textContent = field && error instanceof Refusal ? error.message : "";
  if (field && form.hidden) unfold(true);
  return Boolean(field);
}

/** The results stay until the server has understood what was typed. */
async function apply() {
  const typed = Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()]));
  try {
    await api.overview(asParameters(filtersOf(typed)), nextSignal());
    markFault(null);
    go({ ...searchOf(address()), ...typed });
  } catch (error) {
    if (!markFault(error)) report(error);
  }
}

export function clearFilters() {
  nextSignal();
  form.reset();
  markFault(null);
  go(only(address(), ["query", "all", ...EXAMPLE]));
}

/** @type {(state: State, text: string, ...names: string[]) => HTMLElement} */
function chip(state, text, ...names) {
  const without = { ...searchOf(state), ...Object.fromEntries(names.map((name) => [name, ""])) };
  const remove = signButton("✕", `Remove the filter ${text}`, () => go(without));
  return element("span", { className: "chip" }, element("span", { className: "name" }, text), remove);
}

/** @param {State} state */
function* chips(state) {
  const period = state.since === state.until && state.since;
  if (period) yield chip(state, /^\d{4}-(0\d|1[0-2])$/.test(period) ? monthText(period) : period, "since", "until");
  for (const { name, disabled, labels } of fields) {
    const value = state[name];
    if (!value || disabled || (period && ["since", "until"].includes(name))) continue;
    yield chip(state, `${labels?.[0].textContent.trim()}: ${name === "folder" ? lastPart(value) : value}`, name);
  }
}

/** @type {(state: State, isReturn: boolean) => void} */
export function showFilters(state, isReturn) {
  $("#filters [name=not]", HTMLInputElement).disabled = !asksSomething(state);
  fill($("#active-filters"), ...chips(state));
  const names = fields.map(({ name }) => name);
  const key = link(only(state, names));
  if (key === shownKey) return;
  shownKey = key;
  markFault(null);
  // The answer to one field may come while someone is typing in the next.
  for (const field of fields) if (isReturn || field !== document.activeElement) field.value = state[field.name] ?? "";
}

for (const field of fields) field.setAttribute("aria-describedby", fault.id);
form.onchange = apply;
onSubmit("#filters", apply);
$("#show-filters").onclick = () => unfold(Boolean(form.hidden));
$("#clear-filters").onclick = clearFilters;

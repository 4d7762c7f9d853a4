// The annotation queue. An annotator starts from nothing: the head's picks would sway them.

/** @import { State } from "../base/address.js" */
/** @import { Child } from "../base/dom.js" */
/** @import { Task } from "../base/types.js" */
import { linkTo } from "../base/address.js";
import * as api from "../base/api.js";
import { $, button, element, fill, latest, onSubmit, signButton } from "../base/dom.js";
import { report } from "../base/toasts.js";
import { counted, messageOf } from "../base/words.js";
import { chooser } from "./chooser.js";
import { removeTasks, saveChoice, withdrawChoice } from "./saving.js";

const MOST_LISTED = 200;

const view = $("#queue-view");
const nameField = $("#annotator input", HTMLInputElement);
const nextSignal = latest();
let lastSkipped = 0;

/** @type {(text: string, ...more: Child[]) => void} */
const say = (text, ...more) =>
  fill($("#task"), element("div", { className: "notice" }, element("p", {}, text), ...more));

/** @param {Task} task */
function row(task) {
  const { video, query, thumbnails, consistency } = task;
  const names = Object.keys(thumbnails).map((name) => {
    const withdraw = signButton("✕", `Remove what ${name} chose`, () => withdrawChoice(task, name).catch(report));
    return element("span", { className: "chip" }, element("span", { className: "name" }, name), withdraw);
  });
  const cells = [
    linkTo({ view: "queue", video, in: query }, {}, query),
    element("div", { className: "chips" }, ...names, !names.length && "none yet"),
    consistency?.toFixed(2) ?? "–",
    signButton("✕", "Remove the task", () => removeTasks([task], `Removed “${query}”.`).catch(report)),
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

/** @type {(annotator: string, signal: AbortSignal) => Promise<void>} */
async function sayNothingLeft(annotator, signal) {
  const skipped = lastSkipped && (await api.queue(annotator, 0, signal)).waiting;
  const again = button("Go through them again", () => showNext(0));
  if (skipped) say(`You skipped ${counted(skipped, "task")}. No others are waiting.`, again);
  else say("Nothing is waiting for you. To add a task, open a search result and choose “Add to queue”.");
}

async function showNext(after = lastSkipped) {
  const [signal, annotator] = [nextSignal(), nameField.value.trim()];
  lastSkipped = after;
  try {
    const tasks = await api.tasks({}, signal);
    $("#tasks").hidden = !tasks.length;
    fill($("#tasks tbody"), ...tasks.slice(-MOST_LISTED).map(row));
    if (!annotator) return say("Give your name to start. Each task goes to four annotators.");
    const { next, waiting } = await api.queue(annotator, after, signal);
    $("#waiting").textContent = `${counted(waiting, "task")} waiting`;
    if (!next) return await sayNothingLeft(annotator, signal);
    const video = await api.video(next.video, signal);
    /** @param {number[]} starts */
    const save = (starts) => saveChoice(video.id, next.query, nameField.value, starts);
    const other = button("Skip", () => showNext(next.number));
    fill($("#task"), chooser(video, next.query, [], save, { other }));
  } catch (error) {
    if (!signal.aborted) say(messageOf(error));
  }
}

/** @param {State} state */
export function showQueue(state) {
  if (view.hidden === (state.view !== "queue")) return;
  view.hidden = state.view !== "queue";
  nextSignal();
  fill($("#task"));
  nameField.value = localStorage.annotator ?? "";
  if (!view.hidden) showNext(0);
}

onSubmit("#annotator", () => {
  localStorage.annotator = nameField.value.trim();
  showNext(0);
});
addEventListener("corrected", () => view.hidden || showNext());

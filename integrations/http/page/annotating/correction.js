// Correct the open video's thumbnail, in the player's place.

/** @import { Span, Video } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, button, element, fill } from "../base/dom.js";
import { report, toast } from "../base/toasts.js";
import { chooser, dropDraft } from "./chooser.js";
import { removeTasks, saveChoice } from "./saving.js";

const place = $("#correcting");
const screen = $("#screen", HTMLVideoElement);

/** Tells whether the chooser was open. */
export function stopCorrecting() {
  if (!place.children.length) return false;
  fill(place);
  $("#watching").hidden = false;
  screen.focus();
  return true;
}

/** @type {(video: Video, query: string, clips: Span[]) => void} */
export function correct(video, query, clips) {
  const field = element("input", { value: localStorage.annotator ?? "", maxLength: 80, required: true });
  const cancel = () => {
    dropDraft(video, query);
    stopCorrecting();
  };
  const starts = clips.map(({ start }) => start);
  const parts = { name: element("label", {}, "Your name ", field), other: button("Cancel", cancel) };
  const form = chooser(video, query, starts, (chosen) => saveChoice(video.id, query, field.value, chosen), parts);
  screen.pause();
  $("#watching").hidden = true;
  fill(place, form);
  const clipButtons = [...form.querySelectorAll("button")].filter(({ ariaPressed }) => ariaPressed);
  (clipButtons.find(({ ariaPressed }) => ariaPressed === "true") ?? clipButtons[0]).focus();
}

/** @type {(video: Video, query: string) => Promise<void>} */
export const removeCorrection = (video, query) =>
  api
    .tasks({ video: video.id, query })
    .then((tasks) => removeTasks(tasks, "Removed the correction, with all that was chosen for this sentence."))
    .catch(report);

/** @type {(video: Video, query: string) => Promise<unknown>} */
export const enqueue = (video, query) =>
  api.addTask(video.id, query).then(() => toast("done", "Added to the annotation queue."), report);

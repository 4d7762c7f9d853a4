// Save and remove what people chose. Each says what it did, and offers to undo it.

/** @import { Task } from "../base/types.js" */
import * as api from "../base/api.js";
import { offerUndo } from "../base/toasts.js";
import { isSameName, listed } from "../base/words.js";

/** @type {(text: string, undo: () => Promise<unknown>) => void} */
function done(text, undo) {
  const announce = () => dispatchEvent(new Event("corrected"));
  announce();
  offerUndo(text, () => undo().then(announce));
}

/**
 * The server keeps a name as it was first typed.
 * @type {(task: Task, typed: string) => string}
 */
const nameIn = ({ thumbnails }, typed) => Object.keys(thumbnails).find((name) => isSameName(name, typed)) ?? typed;

/** @type {(video: string, query: string, typed: string, starts: number[]) => Promise<void>} */
export async function saveChoice(video, query, typed, starts) {
  const earlier = await api.tasks({ video, query });
  const task = await api.annotate(video, query, typed, starts);
  localStorage.annotator = typed.trim();
  const [name, before] = [nameIn(task, typed), earlier.find(({ number }) => number === task.number)];
  const parts = [
    `Saved under “${name}”.`,
    !task.shown.includes(name) &&
      `Searches show the choice of ${listed(task.shown)}, which agrees best with the others.`,
    !before && "It has joined the annotation queue, for others to check.",
  ];
  done(parts.filter(Boolean).join(" "), () => {
    if (!before) return api.removeTask(task.number);
    const own = Object.hasOwn(before.thumbnails, name) && before.thumbnails[name];
    return own ? api.annotate(video, query, name, own) : api.withdraw(task.number, name);
  });
}

/** @type {(task: Task, name: string) => Promise<void>} */
export async function withdrawChoice({ number, video, query, thumbnails }, name) {
  await api.withdraw(number, name);
  done(`Removed what ${name} chose.`, () => api.annotate(video, query, name, thumbnails[name]));
}

/** @type {(tasks: Task[], text: string) => Promise<void>} */
export async function removeTasks(tasks, text) {
  for (const { number } of tasks) await api.removeTask(number);
  done(text, async () => {
    for (const { video, query, thumbnails } of tasks) {
      await api.addTask(video, query);
      for (const [name, starts] of Object.entries(thumbnails)) await api.annotate(video, query, name, starts);
    }
  });
}

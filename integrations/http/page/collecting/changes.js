// Every change to a collection goes through here, so that each can be undone.

/** @import { Collection, Cut, KeptCut, Span } from "../base/types.js" */
import * as api from "../base/api.js";
import { dismiss, offerLastingUndo, offerUndo } from "../base/toasts.js";

/** @type {Map<number, {before: Collection, revision: number}[]>} Each step, and the revision that it made. */
const histories = new Map();
let isSaving = false;

/** @param {Collection} [now] */
const announce = (now) => dispatchEvent(new CustomEvent("collected", { detail: now }));

/** @type {(before: Collection, now: Collection) => void} */
function record(before, now) {
  histories.set(now.number, [...(histories.get(now.number) ?? []), { before, revision: now.revision }]);
  announce(now);
}

/**
 * Not if someone else has changed it since: that would undo their work too.
 * @type {(collection: Collection) => boolean}
 */
export const canUndo = ({ number, revision }) => histories.get(number)?.at(-1)?.revision === revision;

/** @param {number} number */
export async function undo(number) {
  const steps = histories.get(number) ?? [];
  const step = steps.at(-1);
  if (!step || isSaving) return;
  const now = await saved({ ...step.before, revision: step.revision });
  steps.pop();
  const earlier = steps.at(-1);
  if (earlier?.revision === step.before.revision) earlier.revision = now.revision;
  announce(now);
}

/** @param {Collection} changed */
async function saved(changed) {
  isSaving = true;
  try {
    return await api.saveCollection(changed);
  } catch (error) {
    announce();
    throw error;
  } finally {
    isSaving = false;
  }
}

/**
 * Tells whether it was saved. A click while another is being saved meant the list as it was, and is dropped.
 * @type {(before: Collection, changes: {name?: string, cuts?: KeptCut[]}, done: string) => Promise<boolean>}
 */
export async function change(before, changes, done) {
  if (isSaving) return false;
  record(before, await saved({ ...before, ...changes }));
  offerUndo(done, () => undo(before.number));
  return true;
}

/**
 * Trimming takes a while, in which others may have moved the cut.
 * @type {(number: number, index: number, cut: KeptCut, span: Span) => Promise<boolean>}
 */
export async function trim(number, index, cut, span) {
  const now = await api.collection(String(number));
  /** @param {KeptCut | undefined} one */
  const isIt = (one) => one?.video === cut.video && one.start === cut.start && one.end === cut.end;
  const place = isIt(now.cuts[index]) ? index : now.cuts.findIndex(isIt);
  if (place < 0) throw new Error("Someone else has just trimmed or removed this cut.");
  return change(now, { cuts: now.cuts.with(place, { ...now.cuts[place], ...span }) }, "Trimmed.");
}

/**
 * A new name makes a collection.
 * @type {(name: string, cuts: Cut[]) => Promise<Collection>}
 */
export async function add(name, cuts) {
  const now = await api.addCuts(name, cuts);
  if (cuts.length) record({ ...now, cuts: now.cuts.slice(0, -cuts.length), revision: now.revision - 1 }, now);
  else announce(now);
  return now;
}

/** @param {Collection} collection */
export async function discard({ number, name, cuts }) {
  await api.deleteCollection(number);
  histories.delete(number);
  dismiss("done");
  announce();
  offerLastingUndo(`Deleted “${name}”.`, async () => announce(await api.addCuts(name, cuts)));
}

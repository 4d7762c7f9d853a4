// Short messages at the foot of the window: what was saved, what failed, and work under way.

/** @import { Child } from "./dom.js" */
import { $, button, element, signButton } from "./dom.js";
import { messageOf } from "./words.js";

const SHOWN_MS = 10_000;

const place = $("#toasts");
const dialogs = [...document.querySelectorAll("dialog")];
/** @type {Map<string, HTMLElement>} */
const shown = new Map();

/** @param {string} subject */
export function dismiss(subject) {
  shown.get(subject)?.remove();
  shown.delete(subject);
}

/**
 * It stays until it is dismissed, or until another takes its subject.
 * @type {(subject: string, text: string, ...more: Child[]) => HTMLElement}
 */
export function pin(subject, text, ...more) {
  dismiss(subject);
  const made = element("div", { className: "toast" }, element("span", {}, text), ...more);
  shown.set(subject, made);
  place.append(made);
  return made;
}

/** @type {(subject: string) => HTMLElement} */
export const closer = (subject) => signButton("✕", "Dismiss", () => dismiss(subject));

/** @type {(subject: string, text: string, ...more: Child[]) => void} */
export function toast(subject, text, ...more) {
  const made = pin(subject, text, ...more, closer(subject));
  const timer = setInterval(() => {
    if (made.matches(":hover, :focus-within")) return;
    clearInterval(timer);
    if (shown.get(subject) === made) dismiss(subject);
  }, SHOWN_MS);
}

/** @type {(error: unknown, subject?: string) => void} */
export function report(error, subject = "error") {
  if (error instanceof DOMException && error.name === "AbortError") return;
  Object.assign(pin(subject, messageOf(error), closer(subject)), { className: "toast error", role: "alert" });
}

/** @type {(text: string, undo: () => Promise<unknown>, ...more: Child[]) => void} */
export function offerUndo(text, undo, ...more) {
  const act = () => {
    dismiss("done");
    undo().then(() => toast("done", "Undone."), report);
  };
  dismiss("error");
  toast("done", text, ...more, button("Undo", act));
}

// Nothing outside an open dialog can be clicked, so the messages move into the one on top.
const mover = new MutationObserver(() => (dialogs.findLast((dialog) => dialog.open) ?? document.body).append(place));
for (const dialog of dialogs) mover.observe(dialog, { attributeFilter: ["open"] });

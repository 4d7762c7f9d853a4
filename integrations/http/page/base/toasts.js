// Short messages at the foot of the window: what was saved, what failed, and work under way.

/** @import { Child } from "./dom.js" */
import { $, button, element, isTyping, signButton } from "./dom.js";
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

/** @type {(subject: string, text: string, ...more: Child[]) => HTMLElement} */
export function toast(subject, text, ...more) {
  const made = pin(subject, text, ...more, closer(subject));
  const timer = setInterval(() => {
    if (made.matches(":hover, :focus-within")) return;
    clearInterval(timer);
    if (shown.get(subject) === made) dismiss(subject);
  }, SHOWN_MS);
  return made;
}

/** @type {(error: unknown, subject?: string) => void} */
export function report(error, subject = "error") {
  if (error instanceof DOMException && error.name === "AbortError") return;
  Object.assign(pin(subject, messageOf(error), closer(subject)), { className: "toast error", role: "alert" });
}

/** @type {(subject: string, undo: () => Promise<unknown>) => HTMLElement} */
function undoButton(subject, undo) {
  const act = () => {
    dismiss(subject);
    undo().then(() => toast("done", "Undone."), report);
  };
  return button("Undo", act, { className: "undo" });
}

/** @type {(text: string, undo: () => Promise<unknown>, ...more: Child[]) => void} */
export function offerUndo(text, undo, ...more) {
  dismiss("error");
  toast("done", text, ...more, undoButton("done", undo));
}

/**
 * For what has no other way back.
 * @type {(text: string, undo: () => Promise<unknown>) => void}
 */
export const offerLastingUndo = (text, undo) => void pin(text, text, undoButton(text, undo), closer(text));

addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key !== "z" || isTyping(event)) return;
  const offered = [...document.querySelectorAll("#undo:enabled, #toasts .undo")].findLast((one) =>
    one.checkVisibility(),
  );
  if (!(offered instanceof HTMLElement)) return;
  event.preventDefault();
  offered.click();
});

// Nothing outside an open dialog can be clicked, so the messages move into the one on top.
const mover = new MutationObserver(() => (dialogs.findLast((dialog) => dialog.open) ?? document.body).append(place));
for (const dialog of dialogs) mover.observe(dialog, { attributeFilter: ["open"] });

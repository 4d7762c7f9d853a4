// Make and find elements. Text only ever enters the page as text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {string} selector
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function $(selector, kind) {
  const found = document.querySelector(selector);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${selector}.`);
  return /** @type {Kind} */ (found);
}

/** @type {(parent: Element, ...children: Child[]) => void} */
export const fill = (parent, ...children) => parent.replaceChildren(...children.flatMap((child) => child || []));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  fill(made, ...children);
  return made;
}

/** @type {(text: string, onclick: () => unknown, more?: Partial<HTMLButtonElement>) => HTMLButtonElement} */
export const button = (text, onclick, more = {}) => element("button", { type: "button", onclick, ...more }, text);

/** @type {(sign: string, meaning: string, onclick: () => unknown) => HTMLButtonElement} */
export const signButton = (sign, meaning, onclick) =>
  button(sign, onclick, { className: "plain sign", ariaLabel: meaning, title: meaning });

/** @type {(text: string) => HTMLElement} */
export const quiet = (text) => element("span", { className: "quiet" }, text);

/** @type {(selector: string, action: () => unknown) => void} */
export const onSubmit = (selector, action) =>
  $(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });

/** @type {(event: KeyboardEvent) => boolean} */
export const isTyping = ({ target }) => target instanceof Element && target.matches("input, select");

/** Gives a function whose every call aborts the signal that the call before it gave. */
export function latest() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** @type {(seconds: number) => Promise<void>} */
export const wait = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

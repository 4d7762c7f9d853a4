// The address holds all that is shown: the search, and video, t, in, view, collection and cut.

/** @import { Child } from "./dom.js" */
import { element, quiet } from "./dom.js";

/** @typedef {Record<string, string | undefined>} State */

/** @type {() => State} */
export const address = () => Object.fromEntries(new URLSearchParams(location.search));

/** @type {(state: State, names: string[]) => State} */
export const only = (state, names) => Object.fromEntries(names.flatMap((n) => (state[n] ? [[n, state[n]]] : [])));

/** @type {(state: State) => URLSearchParams} */
export const asParameters = (state) =>
  new URLSearchParams(Object.entries(state).flatMap(([name, value]) => (value ? [[name, value]] : [])));

/** @param {State} state */
export function link(state) {
  const query = asParameters(state).toString();
  return query ? `/?${query}` : "/";
}

/**
 * @param {State} state
 * @param {{replace?: boolean, step?: string | null}} how `step` tells the next move how the user came here.
 */
export function go(state, { replace = false, step = null } = {}) {
  const same = link(state) === link(address());
  history[replace || same ? "replaceState" : "pushState"](step, "", link(state));
  dispatchEvent(new Event("popstate"));
}

/**
 * A plain click moves within the page. Any other is the browser's, to open a tab.
 * @type {(action: (event: MouseEvent) => void) => (event: MouseEvent) => void}
 */
export const onPlainClick = (action) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  action(event);
};

/** @type {(state: State, more: Partial<HTMLAnchorElement>, ...children: Child[]) => HTMLAnchorElement} */
export function linkTo(state, more, ...children) {
  const onclick = onPlainClick(() => go(state, { step: state.video ? "opened" : null }));
  return element("a", { href: link(state), onclick, ...more }, ...children);
}

/**
 * One of a row of places to go, with how much it holds.
 * @type {(state: State, text: string, isCurrent: boolean, count?: number) => HTMLElement}
 */
export function choiceLink(state, text, isCurrent, count) {
  const properties = { className: "button", ariaCurrent: isCurrent ? "true" : null };
  const amount = count === undefined ? null : quiet(` ${count.toLocaleString("en")}`);
  return linkTo(state, properties, element("span", { className: "name" }, text), amount);
}

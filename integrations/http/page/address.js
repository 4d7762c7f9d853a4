// The address holds all that is shown: the search, and video, t, in and view.

export const address = () => Object.fromEntries(new URLSearchParams(location.search));

export function link(state) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value)).toString();
  return query ? `/?${query}` : "/";
}

/** `step` names this move, so that the next can tell how the user came here. */
export function go(state, { replace = false, step = null } = {}) {
  const same = link(state) === link(address());
  history[replace || same ? "replaceState" : "pushState"](step, "", link(state));
  dispatchEvent(new Event("popstate"));
}

/** A plain click moves within the page. Any other is the browser's, to open a tab. */
export const onPlainClick = (action) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  action(event);
};

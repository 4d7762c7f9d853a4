// The part of the address that decides the results.

/** @import { State } from "../base/address.js" */
import { asParameters, only } from "../base/address.js";

export const EXAMPLE = ["image", "like", "at", "example"];
export const FILTERS = ["folder", "since", "until", "min_duration", "max_duration", "min_resolution", "max_resolution"];

/** @type {(state: State) => State} */
export const searchOf = (state) => only(state, ["query", "all", ...EXAMPLE, "not", ...FILTERS]);

/** @type {(state: State) => State} */
export const filtersOf = (state) => only(state, FILTERS);

/** @type {(state: State) => boolean} */
export const hasExample = ({ image, like }) => Boolean(image || like);

/**
 * Otherwise the page lists the library.
 * @type {(state: State) => boolean}
 */
export const asksSomething = (state) => Boolean(state.query) || hasExample(state);

/**
 * In words, as a cut's note or a file's name.
 * @type {(state: State) => string}
 */
export const searchText = (state) =>
  [state.query, hasExample(state) && `like ${state.example ?? "an example"}`].filter(Boolean).join(", ");

/**
 * For the API, where `at` and `not` are lists. `example` is only a name to show.
 * @type {(state: State, more?: State) => URLSearchParams}
 */
export function parameters(state, more = {}) {
  const { at, not, example: _, ...rest } = asksSomething(state) ? searchOf(state) : filtersOf(state);
  const all = asParameters({ ...rest, ...more });
  for (const [name, text] of Object.entries({ at, not })) {
    for (const part of text?.split(/[,，、]/) ?? []) if (part.trim()) all.append(name, part);
  }
  return all;
}

// Ways into the library when nothing is searched for: its folders, years and months.

/** @import { State } from "../base/address.js" */
/** @import { Group, Overview } from "../base/types.js" */
import { choiceLink } from "../base/address.js";
import { $, fill, quiet } from "../base/dom.js";
import { lastPart, monthText } from "../base/words.js";

const MOST_MONTHS_WITHOUT_YEAR = 6;

/** @type {(asked: State, overview: Overview) => HTMLElement[]} */
function folderLinks(asked, { folders, trail }) {
  const above = ["", ...trail].map((folder, depth) =>
    choiceLink({ ...asked, folder }, lastPart(folder) || "All folders", depth === trail.length),
  );
  const inside = folders.map(({ name, value, videos }) => choiceLink({ ...asked, folder: value }, name, false, videos));
  const steps = above.flatMap((step) => [step, quiet("›")]);
  return inside.length ? [...steps, ...inside] : steps.slice(0, -1);
}

/** @type {(asked: State, months: Group[]) => HTMLElement[][]} */
function dateLinks(asked, months) {
  const chosen = (asked.since ?? "") === (asked.until ?? "") ? (asked.since ?? "") : undefined;
  /** @type {(text: string, value: string, videos?: number) => HTMLElement} */
  const period = (text, value, videos) =>
    choiceLink({ ...asked, since: value, until: value }, text, value === chosen, videos);
  const monthLinks = (year = "") =>
    months
      .filter(({ value }) => value.startsWith(year))
      .map((one) => period(monthText(one.value), one.value, one.videos));
  const all = period("All dates", "");
  if (months.length <= MOST_MONTHS_WITHOUT_YEAR) return [[all, ...monthLinks()], []];
  const years = [...Map.groupBy(months, ({ value }) => value.slice(0, 4))].map(([year, own]) => {
    const videos = own.reduce((sum, month) => sum + month.videos, 0);
    return period(year, year, videos);
  });
  return [[all, ...years], chosen ? monthLinks(chosen.slice(0, 4)) : []];
}

/** @type {(asked: State, overview: Overview | null) => void} */
export function showShelves(asked, overview) {
  const place = $("#shelves");
  const hadFocus = place.contains(document.activeElement) && document.activeElement?.parentElement;
  place.hidden = !overview?.months.length;
  if (!overview) return;
  const rows = [folderLinks(asked, overview), ...dateLinks(asked, overview.months)];
  for (const [at, links] of rows.entries()) fill(place.children[at], ...links);
  if (hadFocus) /** @type {HTMLElement | null} */ (hadFocus.querySelector("[aria-current]"))?.focus();
}

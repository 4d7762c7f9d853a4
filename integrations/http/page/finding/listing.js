// The tiles of one search, or of the library: the sure results, and possible matches folded under them.

/** @import { State } from "../base/address.js" */
/** @import { Found, Overview } from "../base/types.js" */
import { asParameters, link, linkTo } from "../base/address.js";
import * as api from "../base/api.js";
import { element, fill } from "../base/dom.js";
import { monthText } from "../base/words.js";
import { asksSomething, filtersOf, parameters } from "./asked.js";
import { tile } from "./tile.js";

export const PAGE = 12;
export const LARGEST_PAGE = 100;

export class Listing {
  /** @type {Map<string, Found>} */
  found = new Map();
  /** @type {number | null} Null once all are loaded. */
  offset = 0;
  /** @type {Overview | null} Of the library, or of a search that found nothing among filtered videos. */
  overview = null;
  /** @type {{top: number, focus?: Element | null}} Where the user was, for the back button. */
  place = { top: 0 };

  #month = "";
  #sure = element("ol", { id: "sure", ariaLabel: "Results" });
  #noSure = element("div", { id: "no-sure", className: "notice", role: "status" });
  #possible = element("ol", { ariaLabel: "Possible matches" });
  fold = element(
    "details",
    { id: "possible", hidden: true },
    element("summary", {}, "Possible matches"),
    this.#possible,
  );
  root = element("div", {}, this.#sure, this.#noSure, this.fold);

  /**
   * @param {State} asked
   * @param {string} edition Of the store, as it was last compared with this listing.
   */
  constructor(asked, edition) {
    this.asked = asked;
    this.edition = edition;
    this.key = link(asked);
    this.isSearch = asksSomething(asked);
    this.wanted = asked.query ? `“${asked.query}”` : "anything like it";
    this.fold.open = Boolean(asked.all);
  }

  /** All that follows a possible match is one too, so nothing more is loaded behind a closed fold. */
  get isFolded() {
    return !this.fold.hidden && !this.fold.open;
  }

  get visible() {
    return [...this.found.values()].filter(({ sure }) => sure || this.fold.open);
  }

  /** @param {string | undefined} id */
  linkOf(id) {
    return [...this.root.querySelectorAll("a")].find((anchor) => id && anchor.dataset.video === id);
  }

  /**
   * Load until it holds this many videos, or all that there are.
   * @param {number} count
   * @param {AbortSignal} signal
   */
  async fill(count, signal) {
    await Promise.all([this.#load(count, signal), this.isSearch || this.#count(signal)]);
    if (!this.found.size && Object.keys(filtersOf(this.asked)).length) await this.#count(signal);
    this.fold.hidden = !this.#possible.children.length;
    if (this.fold.hidden || this.#sure.children.length) return;
    fill(this.#noSure, element("h1", {}, "No sure match"), element("p", {}, `No video clearly shows ${this.wanted}.`));
  }

  /** @type {(count: number, signal: AbortSignal) => Promise<void>} */
  #load = async (count, signal) => {
    while (this.offset !== null && this.found.size < count) {
      const k = Math.min(count - this.found.size, LARGEST_PAGE);
      const asked = parameters(this.asked, { k: String(k), offset: String(this.offset) });
      const page = await (this.isSearch ? api.search : api.newest)(asked, signal);
      // An indexer may have shifted the ranks since the last page.
      for (const found of page.results) if (!this.found.has(found.id)) this.#add(found);
      this.offset = page.next_offset;
    }
  };

  /** @param {AbortSignal} signal */
  async #count(signal) {
    this.overview ??= await api.overview(asParameters(filtersOf(this.asked)), signal);
  }

  /** @param {Found} found */
  #add(found) {
    const month = found.date?.slice(0, 7);
    if (!this.isSearch && month && month !== this.#month) {
      const heading = element("h2", {}, linkTo({ ...this.asked, since: month, until: month }, {}, monthText(month)));
      this.#sure.append(element("li", { className: "month" }, heading));
      this.#month = month;
    }
    (found.sure ? this.#sure : this.#possible).append(tile(found, this.asked));
    this.found.set(found.id, found);
  }
}

// What the page says in place of results, or after them.

/** @import { Child } from "../base/dom.js" */
/** @import { Store } from "../base/types.js" */
/** @import { Listing } from "./listing.js" */
import { go } from "../base/address.js";
import { $, button, element, fill } from "../base/dom.js";
import { counted } from "../base/words.js";
import { clearFilters } from "./filters.js";

/** @type {(title: string, text?: string, ...more: Child[]) => void} */
export function say(title, text = "", ...more) {
  const actions = more.some(Boolean) && element("div", { className: "chips" }, ...more);
  fill($("#notice"), title && element("h1", {}, title), text && element("p", {}, text), actions);
}

export const clearButton = () => button("Clear the filters", clearFilters);

/** @type {(listing: Listing, store: Store | null) => void} */
export function describe({ asked, found, offset, overview, isSearch, isFolded, wanted }, store) {
  /** @param {string} text */
  const showAll = (text) => !asked.all && button(text, () => go({ ...asked, all: "1" }));
  if (found.size) {
    const mayHaveMore = isSearch && offset === null && !isFolded && found.size < (store?.videos ?? 0);
    say("", "", mayHaveMore && showAll("Show weaker matches too"));
  } else if (!store) say("");
  else if (!store.videos && store.indexing) say("The first videos are on their way");
  else if (!store.videos) {
    say("No videos yet", "Index a folder, and they appear here.", element("code", {}, store.index_command));
  } else if (overview?.videos === 0) {
    say("No video passes the filters", `The library has ${counted(store.videos, "video")}.`, clearButton());
  } else {
    const among = overview ? `The filters leave ${counted(overview.videos, "video")}, and none` : "No video";
    say("No match", `${among} seems to show ${wanted}.`, overview && clearButton(), showAll("Show the nearest anyway"));
  }
}

// Decide which listing is shown, load more of it, and keep the user's place in it.

/** @import { State } from "../base/address.js" */
/** @import { Found, Store } from "../base/types.js" */
import { address, link } from "../base/address.js";
import { $, button, latest } from "../base/dom.js";
import { messageOf } from "../base/words.js";
import { offerExport } from "../collecting/exporting.js";
import { asksSomething, searchOf, searchText } from "./asked.js";
import { markFault } from "./filters.js";
import { LARGEST_PAGE, Listing, PAGE } from "./listing.js";
import { clearButton, describe, say } from "./notices.js";
import { showShelves } from "./shelves.js";
import { playThoseInView } from "./thumbnails.js";
import { cutsOf } from "./tile.js";

const MOST_REMEMBERED = 10;
const COMPARE_EVERY_MS = 8000;

const view = $("#results-view");
const results = $("#results");
const news = $("#news");
const nextSignal = latest();
/** @type {Map<string, Listing>} */
const remembered = new Map();
/** @type {Listing | null} */
let shown = null;
/** @type {Store | null} */
let store = null;
/** @type {"loading" | "failed" | "ready"} */
let phase = "ready";
let wantedKey = "";
let comparedAt = 0;
let openedVideo = "";

const edition = () => (store ? [store.videos, store.duration, store.rough].join() : "");

const endWatcher = new IntersectionObserver(
  (entries) => {
    const listing = shown;
    if (!entries.at(-1)?.isIntersecting || phase !== "ready" || !listing?.offset || listing.isFolded) return;
    attempt((signal) => listing.fill(listing.found.size + PAGE, signal));
  },
  { rootMargin: "400px" },
);

function refresh() {
  $("#export-search").hidden = !(shown?.isSearch && shown.visible.length);
  if (shown && phase === "ready") describe(shown, store);
  endWatcher.disconnect();
  endWatcher.observe($("#more"));
}

/** @param {(signal: AbortSignal) => Promise<void>} work */
async function attempt(work) {
  const signal = nextSignal();
  // Under results, the notice stays: without it the page would shrink, and lose the user's place.
  if (phase === "failed" || !shown?.found.size) say("", "Loading…");
  phase = "loading";
  try {
    await work(signal);
    phase = "ready";
  } catch (error) {
    if (signal.aborted) return;
    phase = "failed";
    if (shown?.key !== wantedKey) present(null);
    const again = button("Try again", () => attempt(work));
    if (markFault(error)) say("A filter is not understood", "", clearButton());
    else say("Something went wrong", messageOf(error), again);
  }
  results.ariaBusy = "false";
  refresh();
}

/** @type {(listing: Listing | null, top?: number) => void} */
function present(listing, top = 0) {
  shown = listing;
  news.hidden = true;
  results.replaceChildren(...(listing ? [listing.root] : []));
  showShelves(listing?.asked ?? {}, listing && !listing.isSearch ? listing.overview : null);
  if (!view.hidden) scrollTo(0, top);
  if (!listing) return;
  listing.edition ||= edition();
  listing.fold.ontoggle = refresh;
  remembered.delete(listing.key);
  remembered.set(listing.key, listing);
  if (remembered.size > MOST_REMEMBERED) remembered.delete([...remembered.keys()][0]);
}

/**
 * With `before`, it takes that listing's place: as long, as far down, and with the focus on what is new.
 * @type {(asked: State, before?: Listing | null, more?: number) => Promise<void>}
 */
function load(asked, before = null, more = 0) {
  results.ariaBusy = "true";
  return attempt(async (signal) => {
    const listing = new Listing(asked, edition());
    listing.fold.open ||= Boolean(before?.fold.open);
    await listing.fill(Math.max(PAGE, (before?.found.size ?? 0) + more), signal);
    present(listing, before ? scrollY : 0);
    const ids = [...listing.found.keys()];
    if (more) listing.linkOf(ids.find((id) => !before?.found.has(id)) ?? ids.at(-1))?.focus({ preventScroll: true });
  });
}

/** @param {Listing} listing */
function restore(listing) {
  nextSignal();
  phase = "ready";
  results.ariaBusy = "false";
  present(listing, listing.place.top);
  const { focus } = listing.place;
  if (focus instanceof HTMLElement && results.contains(focus)) focus.focus({ preventScroll: true });
  refresh();
}

/** Call it before anything on the page changes. */
export function notePlace() {
  if (!shown || view.hidden || shown.key !== wantedKey) return;
  const isAtEnd = $("#notice").contains(document.activeElement);
  shown.place = { top: scrollY, focus: isAtEnd ? shown.linkOf(shown.visible.at(-1)?.id) : document.activeElement };
}

/**
 * @param {State} state
 * @param {boolean} isReturn Whether the back or forward button led here.
 */
export function showResults(state, isReturn) {
  const [asked, wasHidden] = [searchOf(state), view.hidden];
  view.hidden = Boolean(state.view);
  playThoseInView();
  if (!state.video) shown?.linkOf(openedVideo)?.focus({ preventScroll: true });
  openedVideo = state.video ?? "";
  if (view.hidden || (link(asked) === wantedKey && !wasHidden && phase !== "failed")) return;
  wantedKey = link(asked);
  const known = remembered.get(wantedKey);
  const isWeaker = asksSomething(asked) && asked.all && shown?.key === link({ ...asked, all: "" });
  if (isReturn && known) restore(known);
  else if (isWeaker) load(asked, shown, PAGE);
  else load(asked);
}

/** @type {(all: Iterable<Found>) => string} */
const outline = (all) => String([...all].slice(0, LARGEST_PAGE).map(({ id, rough }) => id + rough));

/**
 * Tiles never move under the user: a listing that is out of date only offers the new one.
 * @param {Listing} listing
 */
async function compare(listing) {
  comparedAt = Date.now();
  const fresh = new Listing(listing.asked, edition());
  const count = listing.found.size + Number(listing.offset === null);
  await fresh.fill(Math.min(count, LARGEST_PAGE), new AbortController().signal);
  if (listing !== shown) return;
  news.hidden = outline(fresh.found.values()) === outline(listing.found.values());
  if (news.hidden) listing.edition = fresh.edition;
}

/** @param {Store} now */
export function storeIs(now) {
  const isNews = JSON.stringify({ ...now, progress: null }) !== JSON.stringify({ ...store, progress: null });
  store = now;
  if (isNews) refresh();
  if (shown) shown.edition ||= edition();
  if (!shown || view.hidden || phase !== "ready" || shown.edition === edition()) return;
  if (!shown.found.size) load(shown.asked);
  else if (news.hidden && Date.now() - comparedAt > COMPARE_EVERY_MS) compare(shown).catch(() => {});
}

news.onclick = () => load(searchOf(address()));
$("#export-search").onclick = () => {
  const { asked = {}, visible = [] } = shown ?? {};
  const cuts = visible.flatMap((found) => cutsOf(found, asked));
  offerExport(searchText(asked), cuts);
};
addEventListener("corrected", () => {
  remembered.clear();
  if (shown && !view.hidden) load(searchOf(address()), shown);
});

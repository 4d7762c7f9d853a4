// The grids of thumbnails: the sure results, and the possible matches folded under them.

import { address, go, link, onPlainClick } from "./address.js";
import { API, get } from "./api.js";
import { asksSomething, findLike, parameters, searchOf } from "./asking.js";
import { $, button, clock, counted, element, latest, reducedMotion } from "./dom.js";
import { bestStart, joined, lineParts, secondsAt, spanText, strip } from "./dom.js";

const PAGE = 12;
const MOST_IN_TIMELINE = 100;
const ROUGH = "Stills for now. It will move once indexing has refined this video.";

const results = $("#results");
const fold = $("#possible");
const sureGrid = $("#sure");
const possibleGrid = $("#possible ol");
const nextSignal = latest();
const inView = new Set();
let store, search;

function playOrPause(video) {
  const pointedAt = video.closest("a").matches(":hover, :focus-visible");
  const wanted = inView.has(video) && !$("#player").open && (!reducedMotion.matches || pointedAt);
  if (wanted) video.play().catch(() => {});
  else video.pause();
}

const viewWatcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    inView[isIntersecting ? "add" : "delete"](target);
    if (isIntersecting) target.src ||= target.dataset.url;
    playOrPause(target);
  }
});

// Browsers allow only so many loaded videos, so those far from view let go of their file.
const nearWatcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) target.src ||= target.dataset.url;
      else if (target.src) {
        target.removeAttribute("src");
        target.load();
      }
    }
  },
  { rootMargin: "100%" },
);

// All that follows a possible match is one too, so nothing more is loaded behind a closed fold.
const isFolded = () => !fold.hidden && !fold.open;

const endWatcher = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && search?.offset && !isFolded() && loadPage(),
  { rootMargin: "400px" },
);

function card(video) {
  const { clips, spans, line, relevance, urls } = video;
  const thumbnail = element("video", { muted: true, loop: true, playsInline: true, tabIndex: -1 });
  thumbnail.dataset.url = urls.mp4;
  if (reducedMotion.matches) thumbnail.poster = urls.poster;
  const target = { ...search.asked, video: video.id };
  const moment = bestStart(video);
  const open = (event) => {
    const t = event.target.closest(".strip") ? Math.floor(secondsAt(event, video.duration)) : moment;
    go({ ...target, t: String(t) }, { step: "opened" });
  };
  const anchor = element(
    "a",
    { href: link({ ...target, t: String(moment) }), onclick: onPlainClick(open) },
    element(
      "div",
      { className: "frame" },
      thumbnail,
      video.offline && element("span", { className: "badge offline" }, "Offline"),
      video.rough && element("span", { className: "badge rough", title: ROUGH }, "Rough"),
      element("span", { className: "badge" }, clock(video.duration)),
    ),
    strip(video.duration, relevance, spans),
    element("div", { className: "name", title: video.path }, video.name),
    element("div", { className: "quiet times" }, joined(spans).map(spanText).join(", ")),
    line && line.kind !== "name" && element("div", { className: "line" }, ...lineParts(line)),
  );
  for (const type of ["mouseenter", "mouseleave", "focus", "blur"]) {
    anchor.addEventListener(type, () => playOrPause(thumbnail));
  }
  viewWatcher.observe(thumbnail);
  nearWatcher.observe(thumbnail);
  return element("li", {}, anchor, button("More like this", () => findLike(video, clips, spans), "like"));
}

function clear() {
  viewWatcher.disconnect();
  nearWatcher.disconnect();
  inView.clear();
  sureGrid.replaceChildren();
  possibleGrid.replaceChildren();
  Object.assign(fold, { hidden: true, open: Boolean(search.asked.all || search.unfolded) });
  results.ariaBusy = false;
  scrollTo(0, 0);
}

function write(place, title, ...more) {
  const heading = title ? [element("h1", {}, title)] : [];
  const parts = more.map((part) => (typeof part === "string" ? element("p", {}, part) : part));
  place.replaceChildren(...heading, ...parts.filter(Boolean));
}

const say = (...words) => write($("#notice"), ...words);

function watchEnd() {
  endWatcher.disconnect();
  endWatcher.observe($("#more"));
}

function describe() {
  const { asked, active } = search;
  const error = active ? search.error : store?.error;
  const showAll = (text) => !asked.all && button(text, () => go({ ...asked, all: "1" }));
  const what = asked.query ? `“${asked.query}”` : "anything like it";
  const k = Math.min(isFolded() ? sureGrid.children.length : search.seen.size, MOST_IN_TIMELINE);
  if (search.seen.size && !sureGrid.children.length) {
    write($("#no-sure"), "No sure match", `No video clearly shows ${what}.`);
  } else if (!search.loading) write($("#no-sure"), "");
  Object.assign($("#timeline"), { hidden: !k, href: `${API}/timeline.otio?${parameters(asked, { k })}` });
  if (error) say("Something went wrong", error.message, active && button("Try again", loadPage));
  else if (search.loading || !store) say("", results.querySelector("li") ? "" : "Searching…");
  else if (store.videos === 0 && store.indexing) say("The first videos are on their way");
  else if (store.videos === 0) {
    say("No videos yet", "Index a folder, and they appear here.", element("code", {}, "gtpsearch index ~/Videos"));
  } else if (!active) {
    say(
      `Search ${counted(store.videos, "video")}`,
      "Describe what you would see, such as “a dog runs on the beach”. Or quote what is said, or drop a picture here.",
    );
  } else if (!search.seen.size) {
    say("No match", `No video seems to show ${what}.`, showAll("Show the nearest anyway"));
  } else if (search.offset === null && search.seen.size < store.videos && !isFolded()) {
    say("", showAll("Show weaker matches too"));
  } else say("");
}

async function loadPage() {
  const mine = search;
  if (mine.loading) return;
  Object.assign(mine, { loading: true, error: null });
  results.ariaBusy = mine.offset === 0;
  describe();
  try {
    const page = await get("/search", parameters(mine.asked, { k: PAGE, offset: mine.offset }), mine.signal);
    if (mine.offset === 0) clear();
    // An indexer may have shifted the ranks since the last page.
    for (const video of page.results.filter(({ id }) => !mine.seen.has(id))) {
      (video.sure ? sureGrid : possibleGrid).append(card(video));
      mine.seen.add(video.id);
    }
    fold.hidden = !possibleGrid.children.length;
    mine.offset = page.next_offset;
    watchEnd();
  } catch (error) {
    if (mine.signal.aborted) return;
    if (mine.offset === 0) clear();
    mine.error = error;
  }
  mine.loading = false;
  describe();
}

export function showResults(state, again = false) {
  inView.forEach(playOrPause);
  const asked = searchOf(state);
  if (search && link(search.asked) === link(asked) && !search.error && !again) return;
  const unfolded = again && fold.open;
  search = { asked, unfolded, active: asksSomething(asked), offset: 0, seen: new Set(), signal: nextSignal() };
  if (search.active) loadPage();
  else {
    clear();
    describe();
  }
}

export function storeChanged(now) {
  const before = store;
  if (JSON.stringify(before) === JSON.stringify(now)) return;
  store = now;
  if (now.videos > before?.videos && !search.seen.size) showResults(address(), true);
  else describe();
}

// The arrow keys move through the grids.
addEventListener("keydown", (event) => {
  const stops = "#sure a, #possible:not([hidden]) summary, #possible[open] a";
  const links = [...results.querySelectorAll(stops)];
  const grid = event.target.closest("#results ol");
  const columns = grid ? getComputedStyle(grid).gridTemplateColumns.split(" ").length : 1;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const at = links.indexOf(event.target);
  const fromBox = event.key === "ArrowDown" && event.target === $("#search").query;
  if (event.altKey || !step || (at < 0 && !fromBox)) return;
  event.preventDefault();
  const between = links.indexOf($("#possible summary")); // A step from one grid to the other stops here.
  const to = between >= 0 && (at - between) * (at + step - between) < 0 ? between : at + step;
  (fromBox ? links[0] : to < 0 ? $("#search").query : links[to])?.focus();
});
fold.ontoggle = () => {
  watchEnd();
  describe();
};
addEventListener("annotated", () => search.active && showResults(address(), true));
reducedMotion.onchange = () => inView.forEach(playOrPause);

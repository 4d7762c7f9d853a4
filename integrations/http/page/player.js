// One video: play it from a moment, search inside it, summarise it, and correct its thumbnail.

import { address, go } from "./address.js";
import { API, get, post } from "./api.js";
import { asksSomething, findLike, parameters, searchOf } from "./asking.js";
import { chooser } from "./chooser.js";
import { $, button, clock, element, latest, reducedMotion } from "./dom.js";
import { joined, lineParts, secondsAt, spanText, strip } from "./dom.js";

const dialog = $("#player");
const screen = $("#watching > video");
const nextSignal = latest();
let video, shownKey;

const tell = (text) => ($("#player-message").textContent = text);
const report = (error) => error.name === "AbortError" || tell(error.message);

function load(url, seconds, note = "", otherwise = null) {
  $("#player-note").textContent = note;
  screen.onerror = otherwise ?? (() => tell("This video cannot be played."));
  screen.onloadedmetadata = () => {
    // A browser that knows only the sound's codec reports no error.
    if (!screen.videoWidth) return screen.onerror();
    screen.currentTime = (screen.seekable.length ? screen.seekable.start(0) : 0) + seconds;
    // Only now: asked any earlier, it may start from 0 before the seek.
    if (!reducedMotion.matches) screen.play().catch(() => {});
  };
  screen.src = url;
}

function playFrom(seconds, summaryUrl = null) {
  const urls = summaryUrl ? [summaryUrl] : [video.source, video.proxy];
  const fromProxy = (why) => load(video.proxy, seconds, `${why} This is its small silent copy${video.rough ? ", of stills for now" : ""}.`);
  const unplayable = () => fromProxy("This browser cannot play the file.");
  if (screen.readyState && urls.includes(screen.getAttribute("src"))) {
    screen.currentTime = screen.seekable.start(0) + seconds;
    screen.play().catch(() => {});
  } else if (summaryUrl) load(summaryUrl, seconds, "This is the summary.");
  else if (video.source) load(video.source, seconds, "", unplayable);
  else if (video.offline) fromProxy("The file is offline.");
  else if (video.path.includes("://")) fromProxy("The file is on another server.");
  else unplayable();
}

function showStrip(relevance, spans) {
  const drawing = strip(video.duration, relevance, spans);
  drawing.onclick = (event) => playFrom(secondsAt(event, video.duration));
  $("#player-strip").replaceChildren(drawing);
}

function download(text, href, suffix) {
  const name = `${video.name.replace(/\.[^.]*$/, "")}-${suffix}`;
  return element("a", { className: "button", href, download: name }, text);
}

/** The drawing is asked for only when the panel is opened. */
function why(asked) {
  const panel = element("details", {}, element("summary", {}, "Why these clips"));
  const src = `${API}/explanation.svg?${parameters(asked, { video: video.id })}`;
  const alt = "Heat maps of the attention, the graph and the pointer";
  const link = () => element("a", { href: src, target: "_blank" }, element("img", { src, alt }));
  panel.addEventListener("toggle", () => panel.append(link()), { once: true });
  return panel;
}

function showThumbnail(asked, { clips, spans, line, relevance, urls, sure }) {
  const { query } = asked;
  showStrip(relevance, spans);
  tell(sure ? "" : `This video may not show ${query ? `“${query}”` : "that"}. These moments come nearest.`);
  $("#player-line").replaceChildren(...(line ? lineParts(line) : []));
  $("#why").replaceChildren(why(asked));
  const cut = `${API}/videos/${video.id}/ranges?${spans.map(({ start, end }) => `span=${start}-${end}`).join("&")}`;
  const wordsAlone = !(asked.image || asked.like || asked.not);
  $("#moments").replaceChildren(
    ...joined(spans).map((span) => button(spanText(span), () => playFrom(span.start), "moment")),
  );
  const enqueue = () =>
    post("/tasks", { video: video.id, query }).then(() => tell("Added to the annotation queue."), report);
  $("#actions").replaceChildren(
    element("span", { className: "quiet" }, "Download"),
    download("MP4", urls.mp4, "thumbnail.mp4"),
    download("WebP", urls.webp, "thumbnail.webp"),
    download("GIF", urls.gif, "thumbnail.gif"),
    ...(video.offline ? [] : [download("Full size, with sound", cut, "cut.mp4")]),
    element("span", { className: "spacer" }),
    button("More like this", () => findLike(video, clips, spans)),
    ...(wordsAlone ? [button("Correct it", () => correct(query, clips)), button("Add to queue", enqueue)] : []),
  );
}

function showSummary({ url, spans, chapters, concepts, findings }) {
  const curves = concepts.map((concept) => concept.relevance);
  showStrip(curves[0]?.map((_, at) => Math.max(...curves.map((c) => c[at]))) ?? [0], spans);
  tell(findings);
  for (const part of ["#player-line", "#why"]) $(part).replaceChildren();
  $("#moments").replaceChildren(
    ...chapters.map(({ at, start, concepts: names }) =>
      button(`${clock(start)} ${names.join(", ")}`, () => playFrom(at, url), "moment"),
    ),
  );
  $("#actions").replaceChildren(
    download("Download the summary", url, "summary.mp4"),
    button("Back to the video", () => showPlayer(address(), true)),
  );
  playFrom(0, url);
}

function correct(query, clips) {
  screen.pause();
  const back = () => showPlayer(address(), true);
  const saved = () => {
    dispatchEvent(new Event("annotated"));
    back();
  };
  const starts = clips.map((clip) => clip.start);
  $("#watching").hidden = true;
  $("#correcting").replaceChildren(chooser(video, query, starts, saved, button("Cancel", back)));
  $("#correcting [aria-pressed=true]").focus();
}

export async function showPlayer(state, again = false) {
  const asked = state.in ? { query: state.in } : searchOf(state);
  const key = state.video && JSON.stringify([state.video, asked, state.t]);
  if (key === shownKey && !again) return;
  shownKey = key;
  const signal = nextSignal();
  $("#watching").hidden = false;
  for (const part of ["#correcting", "#moments", "#actions", "#player-strip", "#player-message", "#player-line", "#why"]) {
    $(part).replaceChildren();
  }
  if (video?.id !== state.video) {
    video = null;
    screen.removeAttribute("src");
    screen.load();
    $("#summary").reset();
    $("#player-name").textContent = $("#player-note").textContent = "";
  }
  if (!key) return dialog.close();
  if (!dialog.open) dialog.showModal();
  $("#inside").query.value = asked.query ?? "";
  try {
    video = await get(`/videos/${encodeURIComponent(state.video)}`, {}, signal);
    Object.assign($("#player-name"), { textContent: video.name, title: video.path });
    const placed = "t" in state || !asksSomething(asked);
    if (placed) playFrom(Number(state.t) || 0);
    if (asksSomething(asked)) {
      const [found] = (await get("/search", parameters(asked, { video: video.id }), signal)).results;
      showThumbnail(asked, found);
      if (!placed) playFrom(found.line?.start ?? found.spans[0].start);
    }
  } catch (error) {
    report(error);
  }
}

function leave(event) {
  event.preventDefault();
  const state = address();
  if (history.state === "opened") history.back();
  else go({ ...searchOf(state), view: state.view }, { replace: true });
}

$("#close").onclick = dialog.oncancel = leave;
dialog.onmousedown = (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const { clientX: x, clientY: y } = event;
  if (event.target === dialog && (x < left || x > right || y < top || y > bottom)) leave(event);
};
$("#inside").onsubmit = (event) => {
  event.preventDefault();
  const state = { ...address(), t: null, in: event.target.query.value.trim() };
  shownKey = null;
  go(state, { replace: true, step: history.state });
};
$("#summary").onsubmit = (event) => {
  event.preventDefault();
  if (!video) return;
  const { query, limit } = event.target;
  const request = { query: query.value, length: limit.value.trim() || null };
  tell("Summarising…");
  post(`/videos/${video.id}/summaries`, request, nextSignal()).then(showSummary, report);
};

// What a search found in the open video: its moments, why, and what can be done with its thumbnail.

/** @import { State } from "../base/address.js" */
/** @import { Found, Span, Video } from "../base/types.js" */
import { correct, enqueue, removeCorrection } from "../annotating/correction.js";
import * as api from "../base/api.js";
import { $, button, element, fill, quiet, signButton } from "../base/dom.js";
import { downloadExport, downloadFile } from "../base/downloads.js";
import { retrying } from "../base/media.js";
import { joined } from "../base/strip.js";
import { lengthText, spanText } from "../base/words.js";
import { collect } from "../collecting/target.js";
import { hasExample, parameters, searchText } from "../finding/asked.js";
import { findLike } from "../finding/box.js";
import { cutsOf } from "../finding/tile.js";
import { suggest } from "./marks.js";
import { playFrom, showStrip } from "./screen.js";

/** @type {(video: Video, ending: string) => string} */
export const fileName = ({ name }, ending) => `${name.replace(/\.[^.]*$/, "")}-${ending}`;

/** @param {string} text */
export const tell = (text) => $("#player-message").replaceChildren(text);

export function clearMatch() {
  for (const part of ["#moments", "#moments-title", "#player-message", "#actions", "#why"]) fill($(part));
}

/** @type {(video: Video, span: Span, note: string) => HTMLElement} */
function moment(video, { start, end }, note) {
  const text = spanText({ start, end });
  const watch = () => {
    suggest({ start, end });
    playFrom(video, start);
  };
  const add = () => collect([{ video: video.id, start, end: Math.min(end, video.duration), note }]);
  const parts = [button(text, watch, { className: "plain moment" }), quiet(lengthText(end - start))];
  return element("li", {}, ...parts, signButton("+", `Collect ${text}`, add));
}

/**
 * The drawing is asked for only when its panel is opened.
 * @type {(video: Video, asked: State) => HTMLElement}
 */
function heatMaps(video, asked) {
  const panel = element("details", {}, element("summary", {}, "The network’s heat maps"));
  const src = api.explanationUrl(parameters(asked, { video: video.id }));
  const alt = "Heat maps of the attention, the graph and the pointer";
  const drawing = () => element("a", { href: src, target: "_blank" }, retrying(element("img", { src, alt })));
  panel.addEventListener("toggle", () => panel.append(drawing()), { once: true });
  return panel;
}

/** @type {(video: Video, asked: State, found: Found) => HTMLElement} */
function downloads(video, asked, found) {
  const formats = /** @type {const} */ ([
    ["MP4", "mp4"],
    ["WebP", "webp"],
    ["GIF", "gif"],
  ]);
  const small = formats.map(([text, format]) =>
    button(text, () => downloadFile(found.urls[format], fileName(video, `thumbnail.${format}`))),
  );
  const large = () => downloadExport({ format: "mp4", name: fileName(video, "cut"), cuts: cutsOf(found, asked) });
  const full =
    !(video.offline || video.changed) && button(video.has_sound ? "Full size, with sound" : "Full size", large);
  return element("div", { className: "chips" }, quiet("Download the thumbnail"), ...small, full);
}

/**
 * The in and out points start on the moment that is played first.
 * @type {(video: Video, asked: State, found: Found, seconds: number) => void}
 */
export function showMatch(video, asked, found, seconds) {
  const { query = "" } = asked;
  const isCorrected = found.picked_by.includes("people");
  const moments = found.moments?.length ? found.moments : joined(found.spans);
  const opened = [...moments, ...found.spans].find(({ start, end }) => start <= seconds && seconds < end);
  if (opened) suggest(opened);
  showStrip(video, found.relevance, found.spans);
  $("#moments-title").textContent = found.sure ? "Moments" : "Nearest moments";
  fill($("#moments"), ...moments.map((span) => moment(video, span, searchText(asked))));
  tell(found.sure ? "" : `This video may not show ${query ? `“${query}”` : "that"}.`);
  fill(
    $("#why"),
    element("h3", {}, "Why these clips"),
    element("p", {}, found.why),
    found.picked_by.includes("pictures") && heatMaps(video, asked),
  );
  const isWordsAlone = !(hasExample(asked) || asked.not);
  const others = element(
    "div",
    { className: "chips" },
    button("More like this", () => findLike(found)),
    isWordsAlone && button("Correct it", () => correct(video, query, found.clips)),
    isWordsAlone && isCorrected && button("Remove the correction", () => removeCorrection(video, query)),
    isWordsAlone && !isCorrected && button("Add to queue", () => enqueue(video, query)),
  );
  fill($("#actions"), others, downloads(video, asked, found));
}

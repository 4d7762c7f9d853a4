// A summary of the open video, played in its place.

/** @import { Video } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, button, element, fill } from "../base/dom.js";
import { downloadFile } from "../base/downloads.js";
import { clock, messageOf } from "../base/words.js";
import { clearMatch, fileName, tell } from "./match.js";
import { playSummary, showStrip } from "./screen.js";

/** @type {(video: Video, signal: AbortSignal, goBack: () => unknown) => Promise<void>} */
export async function summarise(video, signal, goBack) {
  const [query, limit] = [...$("#summary").querySelectorAll("input")].map(({ value }) => value.trim());
  tell("Summarising…");
  try {
    const { url, spans, chapters, concepts, findings } = await api.summarise(video.id, query, limit || null, signal);
    const relevance = concepts[0]?.relevance.map((_, at) => Math.max(...concepts.map((one) => one.relevance[at])));
    clearMatch();
    showStrip(video, relevance, spans);
    tell(findings);
    $("#moments-title").textContent = "Chapters";
    for (const { at, start, concepts: names } of chapters) {
      const chapter = button(`${clock(start)} ${names.join(", ")}`, () => playSummary(url, at));
      $("#moments").append(element("li", {}, Object.assign(chapter, { className: "plain moment" })));
    }
    const download = button("Download the summary", () => downloadFile(url, fileName(video, "summary.mp4")));
    fill($("#actions"), element("div", { className: "chips" }, download, button("Back to the video", goBack)));
    playSummary(url, 0);
  } catch (error) {
    if (!signal.aborted) tell(messageOf(error));
  }
}

// Choose up to five clips of a video for a sentence, and save them under a name.

import { API, post } from "./api.js";
import { button, CLIP_SECONDS, clock, element, reducedMotion } from "./dom.js";

const MOST_CLIPS = 5;
const PART_SECONDS = 240; // An hour's 1,800 clips are too many to show at once.

export function chooser(video, query, starts, onSaved, ...moreButtons) {
  const chosen = new Set(starts);
  const ordered = () => [...chosen].sort((a, b) => a - b);
  const preview = element("video", { src: video.proxy, muted: true, controls: true, playsInline: true });
  const clips = element("div", { className: "clips", role: "group", ariaLabel: "Clips" });
  const status = element("p", { className: "quiet", role: "status" });
  const name = element("input", { value: localStorage.annotator ?? "", maxLength: 80, required: true });

  let reel = [];
  function playReel(list) {
    reel = list;
    if (!reel.length) return preview.pause();
    preview.currentTime = reel[0];
    preview.play().catch(() => {});
  }
  function followReel() {
    if (reel.length && preview.currentTime >= Math.min(reel[0] + CLIP_SECONDS, preview.duration) - 0.05) {
      playReel(reel.slice(1));
    }
    if (!preview.paused) requestAnimationFrame(followReel);
  }
  preview.onplay = followReel;

  function refresh() {
    for (const clip of clips.children) clip.ariaPressed = chosen.has(Number(clip.value));
    status.textContent = `${chosen.size} of ${MOST_CLIPS} chosen: ${ordered().map(clock).join(", ") || "none"}`;
  }

  function toggle(start) {
    if (!chosen.delete(start)) {
      if (chosen.size === MOST_CLIPS) {
        status.textContent = `A thumbnail has at most ${MOST_CLIPS} clips. Take one out first.`;
        return;
      }
      chosen.add(start);
      if (!reducedMotion.matches) playReel([start]);
    }
    refresh();
  }

  const times = (from, to, step) =>
    Array.from({ length: Math.ceil((Math.min(to, video.duration) - from) / step) }, (_, n) => from + n * step);

  function showPart(from) {
    clips.replaceChildren(
      ...times(from, from + PART_SECONDS, CLIP_SECONDS).map((start) =>
        element(
          "button",
          { type: "button", value: start, onclick: () => toggle(start) },
          element("img", { loading: "lazy", alt: "", src: `${API}/videos/${video.id}/stills/${start}` }),
          element("span", { className: "badge" }, clock(start)),
        ),
      ),
    );
    refresh();
  }

  const parts = element(
    "select",
    { ariaLabel: "Part of the video", onchange: () => showPart(Number(parts.value)) },
    ...times(0, Infinity, PART_SECONDS).map((from) => element("option", { value: from }, `From ${clock(from)}`)),
  );
  parts.selectedIndex = Math.floor((starts[0] ?? 0) / PART_SECONDS);
  showPart(Number(parts.value));

  function save(event) {
    event.preventDefault();
    localStorage.annotator = name.value;
    const annotation = { video: video.id, query, annotator: name.value, starts: ordered() };
    post("/annotations", annotation).then(onSaved, (error) => (status.textContent = error.message));
  }

  return element(
    "form",
    { className: "chooser", onsubmit: save },
    element("p", {}, "Choose up to five clips that show ", element("strong", {}, `“${query}”`)),
    element(
      "div",
      { className: "side" },
      preview,
      status,
      element("div", { className: "chips" }, button("Play them", () => playReel(ordered())),
        button("Clear", () => { chosen.clear(); refresh(); }), parts.length > 1 && parts),
      element("label", { hidden: name.value && !starts.length }, "Your name ", name),
      element("div", { className: "chips" }, element("button", { className: "primary" }, "Save"), ...moreButtons),
    ),
    clips,
  );
}

// Moving thumbnails: only those in view play, and only those near it hold a file.

import { $, element, reducedMotion } from "../base/dom.js";
import { play, retrying, unload } from "../base/media.js";

/** @type {Set<HTMLVideoElement>} */
const inView = new Set();

/** @param {HTMLVideoElement} video */
export function playOrPause(video) {
  const mayMove = !reducedMotion.matches || video.closest("a")?.matches(":hover, :focus-visible");
  if (inView.has(video) && mayMove && !$("#player", HTMLDialogElement).open) play(video);
  else video.pause();
}

export const playThoseInView = () => inView.forEach(playOrPause);

/** @type {(rootMargin: string, action: (video: HTMLVideoElement, isInside: boolean) => void) => IntersectionObserver} */
const watcher = (rootMargin, action) =>
  new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (!(target instanceof HTMLVideoElement)) continue;
        if (isIntersecting) target.src ||= target.dataset.url ?? "";
        action(target, isIntersecting);
      }
    },
    { rootMargin },
  );

const viewWatcher = watcher("0px", (video, isInside) => {
  inView[isInside ? "add" : "delete"](video);
  playOrPause(video);
});

// Browsers allow only so many loaded videos.
const nearWatcher = watcher("100%", (video, isInside) => isInside || !video.src || unload(video));

/** @param {{mp4: string, poster: string}} urls */
export function thumbnail(urls) {
  const video = element("video", { muted: true, loop: true, playsInline: true, tabIndex: -1, className: "thumbnail" });
  const failure = element("span", { className: "failure" }, "The thumbnail cannot be loaded.");
  video.dataset.url = urls.mp4;
  if (reducedMotion.matches) video.poster = urls.poster;
  video.onloadedmetadata = () => {
    failure.remove();
    playOrPause(video);
  };
  viewWatcher.observe(video);
  nearWatcher.observe(video);
  return retrying(video, () => video.after(failure));
}

reducedMotion.onchange = playThoseInView;

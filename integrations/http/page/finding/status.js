// Keep an eye on the store, and say how far indexing is.

/** @import { Store } from "../base/types.js" */
import * as api from "../base/api.js";
import { $, wait } from "../base/dom.js";
import { isSigningIn } from "../base/session.js";
import { counted } from "../base/words.js";
import { storeIs } from "./results.js";

const ASK_EVERY_SECONDS = 3;

/** @param {Store} store */
function indexingText({ indexing, videos, rough, progress }) {
  const minutes = Math.ceil((progress?.left ?? 0) / 60);
  const time = minutes > 120 ? counted(Math.round(minutes / 60), "hour") : counted(minutes, "minute");
  const parts = [
    indexing && `Indexing is in progress: ${counted(videos, "video")} so far.`,
    rough && `${counted(rough, "video")} ${rough === 1 ? "is" : "are"} still rough, with stills for thumbnails.`,
    rough && !indexing && "The next indexing run refines them.",
    minutes && `About ${time} left${progress?.quick ? " until all can be searched" : ""}.`,
  ];
  return parts.filter(Boolean).join(" ");
}

export async function watchStore() {
  const banner = $("#indexing");
  while (true) {
    // If the server is gone, the next thing that the user asks of it says so.
    const store = document.hidden || isSigningIn() ? null : await api.status().catch(() => null);
    if (store) {
      const text = indexingText(store);
      banner.hidden = !text;
      if (banner.textContent !== text) banner.textContent = text;
      $("#sign-out").hidden = !store.needs_token;
      storeIs(store);
    }
    await wait(ASK_EVERY_SECONDS);
  }
}

// The annotation queue. An annotator starts from nothing: the head's picks would sway them.

import { link } from "./address.js";
import { get } from "./api.js";
import { chooser } from "./chooser.js";
import { $, button, counted, element, latest } from "./dom.js";

const MOST_LISTED = 200;

const form = $("#annotator");
const nextSignal = latest();

const say = (text) => $("#task").replaceChildren(element("p", { className: "notice" }, text));

function listTasks(tasks) {
  $("#tasks").hidden = !tasks.length;
  $("#tasks tbody").replaceChildren(
    ...tasks.slice(-MOST_LISTED).map(({ video, query, thumbnails, consistency }) =>
      element(
        "tr",
        {},
        element("td", {}, element("a", { href: link({ view: "queue", video, in: query }) }, query)),
        element("td", {}, Object.keys(thumbnails).join(", ") || "none yet"),
        element("td", {}, consistency?.toFixed(2) ?? "–"),
      ),
    ),
  );
}

async function showNext(after = 0) {
  const signal = nextSignal();
  const annotator = (form.annotator.value = localStorage.annotator ?? "");
  try {
    listTasks(await get("/tasks", {}, signal));
    if (!annotator) return say("Give your name to start. Each task goes to four annotators.");
    const { next, waiting } = await get("/queue", { annotator, after }, signal);
    $("#waiting").textContent = `${counted(waiting, "task")} waiting`;
    if (!next) return say("Nothing is waiting for you. To add a task, open a search result and choose “Add to queue”.");
    const video = await get(`/videos/${next.video}`, {}, signal);
    const onwards = () => showNext(next.number);
    $("#task").replaceChildren(chooser(video, next.query, [], onwards, button("Skip", onwards)));
  } catch (error) {
    if (!signal.aborted) say(error.message);
  }
}

export function showQueue(shown) {
  if ($("#queue-view").hidden !== shown) return;
  $("#queue-view").hidden = !shown;
  $("#task").replaceChildren();
  if (shown) showNext();
}

form.onsubmit = (event) => {
  event.preventDefault();
  localStorage.annotator = form.annotator.value.trim();
  showNext();
};

// Files that take a while to make. Each shows its progress, can be cancelled, and says why it failed.

/** @import { Export, ExportOrder } from "./types.js" */
import * as api from "./api.js";
import { button, element, wait } from "./dom.js";
import { request } from "./requests.js";
import { closer, dismiss, pin, report, toast } from "./toasts.js";
import { messageOf } from "./words.js";

/** @typedef {(bar: HTMLProgressElement, signal: AbortSignal) => Promise<{url: string, warnings: string[]}>} Work */

const ASK_EVERY_SECONDS = 0.4;

const underWay = new Set();

/**
 * A second click on the same `subject` starts nothing.
 * @type {(subject: string, name: string, work: Work) => Promise<void>}
 */
async function download(subject, name, work) {
  if (underWay.has(subject)) return;
  underWay.add(subject);
  const [bar, control] = [element("progress", { ariaLabel: name }), new AbortController()];
  const cancel = () => control.abort();
  pin(subject, `Making ${name}`, bar, button("Cancel", cancel));
  try {
    const { url, warnings } = await work(bar, control.signal);
    element("a", { href: url, download: name }).click();
    if (warnings.length) pin(subject, [`${name} is ready.`, ...warnings].join(" "), closer(subject));
    else toast(subject, `${name} is ready.`);
  } catch (error) {
    if (control.signal.aborted) dismiss(subject);
    else report(`${name} could not be made. ${messageOf(error)}`, subject);
  }
  underWay.delete(subject);
}

/** @type {(url: string, name: string) => Promise<void>} */
export const downloadFile = (url, name) =>
  download(url, name, async (_, signal) => {
    // A plain link would show no sign of work, and hide a failure. The server keeps what it has made.
    // It is read to its end, so that the download finds no half-cancelled request for the same URL.
    await (await request(url, { signal })).blob();
    return { url, warnings: [] };
  });

/** @type {(order: ExportOrder, started?: Export) => Promise<void>} */
export const downloadExport = (order, started) =>
  download(JSON.stringify(order), `${order.name.slice(0, 80)}.${order.format}`, async (bar, signal) => {
    let job = started ?? (await api.startExport(order));
    while (job.state === "running" && !signal.aborted) {
      if (job.progress) bar.value = job.progress;
      await wait(ASK_EVERY_SECONDS);
      job = await api.exportState(job.id);
    }
    if (signal.aborted) await api.cancelExport(job.id);
    signal.throwIfAborted();
    if (job.error) throw new Error(job.error);
    return job;
  });

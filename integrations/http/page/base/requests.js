// Ask the server, and ask again while it is busy. A failure's message is for the user.

import { wait } from "./dom.js";
import { dismiss, pin } from "./toasts.js";

export const RETRY_SECONDS = [1, 1, 2, 4, 8];

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, field?: string}} body `field` names the filter at fault.
   */
  constructor(status, { detail, field }) {
    super(detail ?? `The server answered ${status}.`);
    this.status = status;
    this.field = field;
  }
}

/** @type {(url: string, options: RequestInit) => Promise<Response>} */
const once = (url, options) =>
  fetch(url, options).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The server cannot be reached.");
  });

/** @type {(url: string, options?: RequestInit) => Promise<Response>} */
export async function request(url, options = {}) {
  let response = await once(url, options);
  for (const seconds of RETRY_SECONDS) {
    if (response.status !== 503 || !response.headers.has("Retry-After")) break;
    pin("busy", "The server is busy. Trying again…");
    await wait(seconds * (1 + Math.random() / 2)); // Pages that were refused together come back apart.
    response = await once(url, options).finally(() => dismiss("busy"));
  }
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

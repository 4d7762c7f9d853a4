// Calls to the server. A failure throws an Error whose message is for the user.

import { $ } from "./dom.js";

export const API = "/api/v1";

async function call(path, options) {
  let response;
  try {
    response = await fetch(API + path, options);
  } catch (error) {
    throw options.signal?.aborted ? error : new Error("The server cannot be reached.");
  }
  if (response.status === 401 && !$("#sign-in").open) $("#sign-in").showModal();
  const body = await response.json().catch(() => ({}));
  options.signal?.throwIfAborted();
  if (!response.ok) throw new Error(body.detail ?? `The server answered ${response.status}.`);
  return body;
}

export const get = (path, parameters = {}, signal) =>
  call(`${path}?${new URLSearchParams(parameters)}`, { signal });

export const send = (path, file) => call(path, { method: "POST", body: file });

export const post = (path, body, signal) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });

$("#sign-in form").onsubmit = (event) => {
  event.preventDefault();
  post("/session", { token: event.target.token.value }).then(
    () => location.reload(),
    (error) => ($("#sign-in p").textContent = error.message),
  );
};

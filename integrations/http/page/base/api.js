// The routes that the page uses.

/** @import * as Is from "./types.js" */
import { request } from "./requests.js";

/** @typedef {URLSearchParams | Record<string, string>} Query */

const API = "/api/v1";

/** @type {(path: string, query?: Query) => string} */
const url = (path, query) => API + path + (query ? `?${new URLSearchParams(query)}` : "");

/** @type {(address: string, options: RequestInit) => Promise<any>} */
async function call(address, options) {
  const text = await (await request(address, options)).text();
  options.signal?.throwIfAborted();
  return text ? JSON.parse(text) : null;
}

/** @type {(path: string, query?: Query, signal?: AbortSignal) => Promise<any>} */
const get = (path, query, signal) => call(url(path, query), { signal });

/** @type {(method: string, path: string, body: object, signal?: AbortSignal) => Promise<any>} */
const send = (method, path, body, signal) =>
  call(url(path), { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

/** @type {(path: string, query?: Query) => Promise<void>} */
const remove = (path, query) => call(url(path, query), { method: "DELETE" });

/** @type {(token: string) => Promise<void>} */
export const signIn = (token) => send("POST", "/session", { token });
export const signOut = () => remove("/session");
/** @type {() => Promise<Is.Store>} */
export const status = () => get("/status");

/** @type {(asked: Query, signal: AbortSignal) => Promise<Is.Results>} */
export const search = (asked, signal) => get("/search", asked, signal);
/** @type {(asked: Query, signal: AbortSignal) => Promise<Is.Results>} */
export const newest = (asked, signal) => get("/videos", asked, signal);
/** @type {(filters: Query, signal: AbortSignal) => Promise<Is.Overview>} */
export const overview = (filters, signal) => get("/overview", filters, signal);
/** @type {() => Promise<string[]>} */
export const folders = () => get("/folders");
/** @type {(body: File, signal: AbortSignal) => Promise<{image: string}>} */
export const example = (body, signal) => call(url("/images"), { method: "POST", body, signal });
/** @type {(asked: Query) => string} */
export const explanationUrl = (asked) => url("/explanation.svg", asked);

/** @type {(id: string, signal: AbortSignal) => Promise<Is.Video>} */
export const video = (id, signal) => get(`/videos/${encodeURIComponent(id)}`, undefined, signal);
/** @type {(id: string, track: string, signal: AbortSignal) => Promise<Is.Transcript>} */
export const transcript = (id, track, signal) => get(`/videos/${id}/transcript`, { track }, signal);
/** @type {(id: string, query: string, length: string | null, signal: AbortSignal) => Promise<Is.Summary>} */
export const summarise = (id, query, length, signal) =>
  send("POST", `/videos/${id}/summaries`, { query, length }, signal);
/** @type {(id: string, start: number) => string} */
export const clipStillUrl = (id, start) => url(`/videos/${id}/stills/${start}`);
/** @type {(cut: Is.Cut) => string} */
export const cutStillUrl = ({ video, start, end }) => url(`/videos/${video}/frames/${((start + end) / 2).toFixed(2)}`);

/** @type {(id: string, seconds: number) => Promise<{span: Is.Span, picture: Blob}>} */
export async function sourceFrame(id, seconds) {
  const response = await request(url(`/videos/${id}/source/${seconds.toFixed(4)}`));
  const [start, end] = (response.headers.get("Frame-Seconds") ?? "").split(" ").map(Number);
  return { span: { start, end }, picture: await response.blob() };
}

/** @type {() => Promise<Is.CollectionName[]>} */
export const collections = () => get("/collections");
/** @type {(number: string, signal?: AbortSignal) => Promise<Is.Collection>} */
export const collection = (number, signal) => get(`/collections/${encodeURIComponent(number)}`, undefined, signal);
/** @type {(name: string, cuts: Is.Cut[]) => Promise<Is.Collection>} */
export const addCuts = (name, cuts) => send("POST", "/collections", { name, cuts });
/** @type {(changed: Is.Collection) => Promise<Is.Collection>} */
export const saveCollection = ({ number, ...rest }) => send("PUT", `/collections/${number}`, rest);
/** @type {(number: number) => Promise<void>} */
export const deleteCollection = (number) => remove(`/collections/${number}`);

/** @type {(order: Is.ExportOrder) => Promise<Is.Export>} */
export const startExport = (order) => send("POST", "/exports", order);
/** @type {(id: string) => Promise<Is.Export>} */
export const exportState = (id) => get(`/exports/${id}`);
/** @type {(id: string) => Promise<void>} */
export const cancelExport = (id) => remove(`/exports/${id}`);

/** @type {(which: Query, signal?: AbortSignal) => Promise<Is.Task[]>} */
export const tasks = (which, signal) => get("/tasks", which, signal);
/** @type {(video: string, query: string) => Promise<Is.Task>} */
export const addTask = (video, query) => send("POST", "/tasks", { video, query });
/** @type {(number: number) => Promise<void>} */
export const removeTask = (number) => remove(`/tasks/${number}`);
/** @type {(annotator: string, after: number, signal: AbortSignal) => Promise<{next: Is.Task | null, waiting: number}>} */
export const queue = (annotator, after, signal) => get("/queue", { annotator, after: String(after) }, signal);
/** @type {(video: string, query: string, annotator: string, starts: number[]) => Promise<Is.Task>} */
export const annotate = (video, query, annotator, starts) =>
  send("POST", "/annotations", { video, query, annotator, starts });
/** @type {(number: number, annotator: string) => Promise<void>} */
export const withdraw = (number, annotator) => remove(`/tasks/${number}/annotations`, { annotator });

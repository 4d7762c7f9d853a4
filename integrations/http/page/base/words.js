// Numbers, times and dates as people read them.

/** @import { Span } from "./types.js" */

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(number: number) => string} */
const two = (number) => String(Math.floor(number)).padStart(2, "0");

/** @param {number} seconds */
export function clock(seconds) {
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

/** @param {number} seconds */
export function exactClock(seconds) {
  const hundredths = Math.round(100 * seconds);
  return `${clock(Math.floor(hundredths / 100))}.${two(hundredths % 100)}`;
}

/** @type {(span: Span) => string} */
export const spanText = ({ start, end }) => `${clock(start)}–${clock(Math.max(end, Math.round(start) + 1))}`;

/** @type {(seconds: number) => string} */
export const lengthText = (seconds) => (seconds < 60 ? `${Number(seconds.toFixed(2))} s` : clock(seconds));

/** @type {(spans: Span[]) => string} */
export const totalText = (spans) => lengthText(spans.reduce((sum, { start, end }) => sum + end - start, 0));

/**
 * The server's day counts, not this browser's, so that a date agrees with the filters.
 * @type {(day: string, parts: Intl.DateTimeFormatOptions) => string}
 */
const dateText = (day, parts) => new Date(day).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });

/** @type {(date: string) => string} */
export const dayText = (date) => dateText(date.slice(0, 10), { day: "numeric", month: "short", year: "numeric" });

/** @type {(date: string) => string} */
export const monthText = (date) => dateText(date.slice(0, 7), { month: "long", year: "numeric" });

/** @type {(path: string) => string} */
export const lastPart = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;

/** @type {(names: string[]) => string} */
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * The server ignores case in names.
 * @type {(name: string, typed: string) => boolean}
 */
export const isSameName = (name, typed) => !name.localeCompare(typed.trim(), "en", { sensitivity: "accent" });

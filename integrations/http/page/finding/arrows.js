// The arrow keys move from the search box through the grids.

import { $ } from "../base/dom.js";

const STOPS = "#sure .tile > a, #possible:not([hidden]) summary, #possible[open] .tile > a";

/**
 * The nearest stop in the row above or below. Month headings make the rows uneven.
 * @type {(from: Element, onwards: Element[]) => Element | undefined}
 */
function inNextRow(from, onwards) {
  /** @param {Element} stop */
  const corner = (stop) => stop.getBoundingClientRect();
  const next = onwards.find((stop) => corner(stop).top !== corner(from).top);
  const row = onwards.filter((stop) => next && corner(stop).top === corner(next).top);
  /** @param {Element} stop */
  const aside = (stop) => Math.abs(corner(stop).left - corner(from).left);
  return row.sort((a, b) => aside(a) - aside(b))[0];
}

/** @type {(key: string, from: Element) => Element | undefined} */
function destination(key, from) {
  const [box, stops] = [$("#search input"), [...document.querySelectorAll(STOPS)]];
  if (from === box) return key === "ArrowDown" ? stops[0] : undefined;
  const at = stops.indexOf(from);
  if (at < 0) return undefined;
  if (key === "ArrowUp") return inNextRow(from, stops.slice(0, at).reverse()) ?? box;
  if (key === "ArrowDown") return inNextRow(from, stops.slice(at + 1));
  return key === "ArrowLeft" ? (stops[at - 1] ?? box) : stops[at + 1];
}

addEventListener("keydown", (event) => {
  if (event.altKey || !event.key?.startsWith("Arrow") || !(event.target instanceof Element)) return;
  const to = destination(event.key, event.target);
  if (!(to instanceof HTMLElement)) return;
  event.preventDefault();
  to.focus();
});

// What the API answers, as far as the page reads it. Times are in seconds.

/** @typedef {{start: number, end: number}} Span */
/** @typedef {{kind: string, text: string, start: number | null, end: number | null}} Line */
/** @typedef {{id: string, name: string, path: string, duration: number, offline: boolean, rough: boolean}} Named */
/** @typedef {Named & {source: string | null, proxy: string}} Playable */

/**
 * @typedef {object} Facts
 * @property {string} date
 * @property {number} width
 * @property {number} height
 * @property {number} fps
 * @property {number} first_frame
 * @property {boolean} has_sound
 * @property {boolean} changed
 * @typedef {Playable & Facts} Video
 */

/**
 * @typedef {object} Match
 * @property {string | null} date
 * @property {boolean} sure
 * @property {Span[]} clips
 * @property {Span[]} spans
 * @property {Span[] | null} moments
 * @property {number | null} poster
 * @property {Line | null} line
 * @property {string} why
 * @property {string[]} picked_by
 * @property {number[]} relevance
 * @property {{mp4: string, webp: string, gif: string, poster: string}} urls
 * @typedef {Playable & Match} Found
 * @typedef {{results: Found[], next_offset: number | null}} Results
 */

/**
 * @typedef {object} Store
 * @property {number} videos
 * @property {number} duration
 * @property {number} rough
 * @property {boolean} indexing
 * @property {{quick: boolean, left: number | null} | null} progress
 * @property {string} index_command
 * @property {boolean} needs_token
 */

/** @typedef {{name: string, value: string, videos: number}} Group */
/** @typedef {{videos: number, months: Group[], folders: Group[], trail: string[]}} Overview */
/** @typedef {{tracks: string[], lines: Line[]}} Transcript */

/**
 * @typedef {object} Summary
 * @property {string} url
 * @property {Span[]} spans
 * @property {{at: number, start: number, concepts: string[]}[]} chapters
 * @property {{relevance: number[]}[]} concepts
 * @property {string} findings
 */

/** @typedef {Span & {video: string, note: string}} Cut */
/** @typedef {Cut & {name: string, offline: boolean, changed: boolean, gone: boolean}} KeptCut */
/** @typedef {{number: number, name: string, count: number, duration: number}} CollectionName */
/** @typedef {{number: number, name: string, revision: number, cuts: KeptCut[]}} Collection */
/** @typedef {{format: string, name: string, cuts: Cut[], handles?: string}} ExportOrder */
/** @typedef {{id: string, state: string, progress: number, url: string, error: string | null, warnings: string[]}} Export */

/**
 * @typedef {object} Task
 * @property {number} number
 * @property {string} video
 * @property {string} query
 * @property {Record<string, number[]>} thumbnails
 * @property {number | null} consistency
 * @property {string[]} shown
 */

export {};

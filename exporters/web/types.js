// The shapes of the data that the C code writes into a page. Only the type checker reads this file.

/** @typedef {[value: number, text: string]} Figure */
/** @typedef {Figure | string | null} Cell */

/**
 * @typedef {object} Report
 * @property {{group: string | null, title: string, text: string}[]} fields
 * @property {ReportTable[]} tables
 * @property {string[]} remarks
 */
/** @typedef {{title: string, columns: string[], rows: {style: string, cells: Cell[]}[], omitted: number}} ReportTable */

/**
 * Frames come depth first. Start and width are shares of the whole picture; a name's id is its function's, or -1.
 * @typedef {object} FlameData
 * @property {[name: number, depth: number, start: number, width: number, colour: string, figures: string][]} frames
 * @property {{id: number, title: string, label: string, brief: string}[]} names
 * @property {number} idle  The id of the function above idle stacks, or 0.
 * @property {boolean} pruned  Some frames are left out.
 */

/** @typedef {{label: string, total: Figure}} Heading */
/** @typedef {{bar: string, segment: string, rows: Heading[], columns: Heading[], cells: Figure[]}} Bars */
/**
 * @typedef {object} Activity
 * @property {boolean} utilisation  Else percentages are of the busiest cell.
 * @property {string[]} times  The edges of the bins.
 * @property {{label: string, percents: number[]}[]} rows
 * @property {number} omitted
 */

/** @typedef {{id: number, cost: Figure, calls?: Figure, site?: string}} Call */
/** @typedef {{rows: Call[], omitted: number}} Calls */
/** @typedef {{number: number, afterGap?: boolean, text?: string, self?: Figure, inclusive?: Figure}} Line */
/** @typedef {{file: string, remark: string | null, lines: Line[]}} Listing */
/**
 * @typedef {object} Hotspot
 * @property {number} id
 * @property {Figure} self
 * @property {Figure | null} inclusive
 * @property {Figure} [baseSelf]
 * @property {Figure | null} [baseInclusive]
 * @property {Figure} [calls]
 * @property {Calls} [callers]
 * @property {Calls} [callees]
 * @property {Listing[]} [listings]  Absent if the page had no room for them.
 * @property {number} [omittedLines]
 */

/**
 * A comparison has no summary, bars or activity.
 * @typedef {object} Page
 * @property {string} heading
 * @property {Figure} total
 * @property {Report} [summary]
 * @property {Report} [comparison]
 * @property {Bars[]} [bars]
 * @property {Activity | null} [activity]
 * @property {string[]} captions  Of the flame graph.
 * @property {{module: string, self: Figure}[]} modules
 * @property {number} moduleCount
 * @property {Hotspot[]} functions
 * @property {number} functionCount
 * @property {boolean} estimated  The inclusive costs are.
 * @property {Record<number, {name: string, module: string}>} names  By function id.
 */

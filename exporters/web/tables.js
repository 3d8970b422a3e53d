// Sortable tables.
/* global make, percent */
/* exported Table, shareColumn, note, leftOut */
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Cell | undefined} cell  What it is sorted by. A column without any is not shown.
 * @property {(row: Row) => Node | string} [show]  If not the cell's text.
 * @property {string} [style]
 */

const ROWS_AT_ONCE = 100;

/** @param {string} text */
function note(text) {
	return make("p", {className: "note"}, text);
}

/**
 * @param {number} count
 * @param {string} things
 * @param {string} command  That lists them all.
 */
function leftOut(count, things, command) {
	return count ? note(`Left out: ${count.toLocaleString("en")} more ${things}; profkit ${command} has them all.`) : "";
}

/**
 * A cost's share of the total, as a figure and a bar.
 * @template Row
 * @param {(row: Row) => Figure | null | undefined} cell
 * @param {number} total
 * @returns {Column<Row>}
 */
function shareColumn(cell, total) {
	/** @param {Row} row */
	const show = row => {
		const share = percent((cell(row) || [0])[0], total), meter = make("span", {className: "meter"}, share);
		meter.style.setProperty("--share", share);
		return meter;
	};
	return {title: "%", cell, show};
}

/** @template Row */
class Table {
	/**
	 * @param {Column<Row>[]} columns
	 * @param {Row[]} rows
	 * @param {(row: Row) => string} styleOf
	 */
	constructor(columns, rows, styleOf = () => "") {
		this.columns = columns.filter(column => rows.some(row => column.cell(row)));
		this.numeric = this.columns.map(column => rows.some(row => Array.isArray(column.cell(row))));
		this.rows = [...rows];
		this.styleOf = styleOf;
		/** @type {(row: Row) => boolean} */
		this.keeps = () => true;
		this.limit = ROWS_AT_ONCE;
		this.headers = this.columns.map((column, index) => make("th", {scope: "col", className: this.style(index)},
			column.title && make("button", {onclick: () => this.sort(index)}, column.title)));
		this.body = make("tbody");
		this.more = make("button", {className: "more", onclick: () => this.draw(this.limit * 4)});
		this.nothing = note("None.");
		this.element = make("div", {className: "table"},
			make("table", {}, make("thead", {}, make("tr", {}, ...this.headers)), this.body), this.more, this.nothing);
		this.draw(ROWS_AT_ONCE);
	}

	/** @param {number} index */
	style(index) {
		return this.columns[index].style || (this.numeric[index] ? "number" : "");
	}

	/**
	 * Figures fall and names rise at first; a second time turns the order round.
	 * @param {number} index
	 */
	sort(index) {
		const before = this.headers[index].getAttribute("aria-sort");
		const falling = before ? before === "ascending" : this.numeric[index];
		/** @param {Row} row */
		const key = row => {
			const cell = this.columns[index].cell(row);
			return Array.isArray(cell) ? cell[0] : this.numeric[index] ? -Infinity : (cell || "").toLowerCase();
		};
		this.rows.sort((a, b) => (Number(key(a) > key(b)) - Number(key(a) < key(b))) * (falling ? -1 : 1));
		this.headers.forEach(header => header.removeAttribute("aria-sort"));
		this.headers[index].setAttribute("aria-sort", falling ? "descending" : "ascending");
		this.draw(this.limit);
	}

	/** @param {(row: Row) => boolean} keeps */
	filter(keeps) {
		this.keeps = keeps;
		this.draw(ROWS_AT_ONCE);
		this.element.scrollTop = 0;
	}

	/** @param {number} limit */
	draw(limit) {
		const rows = this.rows.filter(this.keeps);
		this.limit = limit;
		this.body.replaceChildren(...rows.slice(0, limit).map(row => make("tr", {className: this.styleOf(row)},
			...this.columns.map((column, index) => {
				const cell = column.cell(row), text = Array.isArray(cell) ? cell[1] : cell || "";
				const title = column.style === "name" ? text : "";
				return make("td", {className: this.style(index), title}, cell && column.show ? column.show(row) : text);
			}))));
		this.more.hidden = rows.length <= limit;
		this.more.textContent = `Show more of ${rows.length.toLocaleString("en")}`;
		this.nothing.hidden = rows.length > 0;
	}
}

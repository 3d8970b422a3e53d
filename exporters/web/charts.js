// Stacked bars and the heat map.
/* global find, leftOut, make, note, percent */
/* exported showBars, showActivity */
"use strict";

/**
 * @param {Bars} bars
 * @param {number} total
 * @param {(module: string) => void} chooseModule
 */
function drawBars(bars, total, chooseModule) {
	const longest = Math.max(...bars.rows.map(row => row.total[0]));
	/** @type {(key: string, label: string) => Node} */
	const caption = (key, label) => key === "module" && !/^\[\d+ others\]$/.test(label)
		? make("a", {href: "#hotspots", title: label, onclick: () => chooseModule(label)}, label)
		: make("span", {title: label}, label);
	const legend = bars.columns.map((column, index) =>
		make("li", {}, make("i", {className: `series-${index}`}), caption(bars.segment, column.label)));
	const rows = bars.rows.map((row, rowIndex) => {
		const segments = bars.columns.map((column, index) => {
			const [cost, text] = bars.cells[rowIndex * bars.columns.length + index];
			const title = `${column.label}: ${text}, ${percent(cost, row.total[0])} of ${row.label}`;
			const segment = make("i", {className: `series-${index}`, title, hidden: !cost});
			segment.style.cssText = `--of-longest: ${100 * cost / longest}%; --of-bar: ${100 * cost / row.total[0]}%`;
			return segment;
		});
		const parts = segments.filter(segment => !segment.hidden).map(segment => segment.title).join("; ");
		const onfocus = () => find("#bar-readout").replaceChildren(parts);
		return make("div", {className: "bar"}, caption(bars.bar, row.label),
			make("div", {className: "segments", tabIndex: 0, onfocus}, ...segments),
			make("span", {className: "number"}, row.total[1]),
			make("span", {className: "number note"}, percent(row.total[0], total)));
	});
	find("#bar-chart").replaceChildren(make("ul", {className: "legend"}, ...legend), ...rows);
	find("#bar-readout").replaceChildren();
}

/**
 * @param {Bars[]} charts
 * @param {number} total
 * @param {(module: string) => void} chooseModule
 */
function showBars(charts, total, chooseModule) {
	/** @type {Record<string, string>} */
	const plurals = {module: "Modules", process: "Processes", cpu: "Processors"};
	const buttons = charts.map((bars, index) => make("button", {onclick: () => choose(index)},
		`${plurals[bars.segment]} by ${bars.bar === "cpu" ? "processor" : bars.bar}`));
	/** @param {number} chosen */
	function choose(chosen) {
		buttons.forEach((button, index) => button.setAttribute("aria-pressed", String(index === chosen)));
		drawBars(charts[chosen], total, chooseModule);
	}
	find("#bar-switch").prepend(...buttons);
	find("#bar-switch").hidden = !charts.length;
	if (charts.length)
		choose(0);
	else
		find("#bar-chart").append(note("The capture records neither processes nor processors."));
}

/**
 * One pixel for each cell; the style sheet stretches them.
 * @param {Activity} activity
 */
function paintCells(activity) {
	const canvas = make("canvas", {width: activity.times.length - 1, height: activity.rows.length, tabIndex: 0});
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	activity.rows.forEach((row, y) => row.percents.forEach((share, x) => {
		pen.fillStyle = `rgba(232, 98, 28, ${share && 0.06 + 0.94 * share / 100})`;
		pen.fillRect(x, y, 1, 1);
	}));
	return canvas;
}

/** @param {Activity | null | undefined} activity */
function showActivity(activity) {
	if (!activity) {
		find("#heat-map").append(note("The capture does not say when its costs arose."));
		return;
	}
	const {rows, times} = activity, canvas = paintCells(activity), cursor = make("i", {className: "cursor"});
	const meaning = activity.utilisation ? "busy" : "of the busiest cell";
	const readout = make("output", {className: "note"}, "Point at a cell, or use the arrow keys.");
	let column = 0, row = 0;
	/** @type {(x: number, y: number) => void} */
	const point = (x, y) => {
		column = Math.max(0, Math.min(canvas.width - 1, Math.floor(x)));
		row = Math.max(0, Math.min(canvas.height - 1, Math.floor(y)));
		readout.textContent =
			`${rows[row].label}, ${times[column]} to ${times[column + 1]}: ${rows[row].percents[column]}% ${meaning}`;
		cursor.style.cssText = `left: ${100 * column / canvas.width}%; width: ${100 / canvas.width}%;
			top: ${100 * row / canvas.height}%; height: ${100 / canvas.height}%; display: block`;
	};
	canvas.ariaLabel = "Activity of each processor over time";
	canvas.onmousemove = event =>
		point(event.offsetX / canvas.clientWidth * canvas.width, event.offsetY / canvas.clientHeight * canvas.height);
	canvas.onkeydown = event => {
		/** @type {Record<string, number[]>} */
		const steps = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
		if (!(event.key in steps) || event.altKey)
			return;
		event.preventDefault();
		point(column + steps[event.key][0], row + steps[event.key][1]);
	};
	const ticks = [0, 1, 2, 3, 4].map(quarter => make("span", {}, times[Math.round(quarter * canvas.width / 4)]));
	find("#heat-map").append(
		make("p", {className: "scale note"}, "0", make("i"), `100% ${meaning}`),
		make("div", {className: rows.length > 16 ? "heat dense" : "heat"},
			make("div", {className: "labels"}, ...rows.map(each => make("div", {}, each.label))),
			make("div", {className: "cells"}, canvas, cursor), make("div"), make("div", {className: "ticks note"}, ...ticks)),
		readout, leftOut(activity.omitted, "processors", "cpus"));
}

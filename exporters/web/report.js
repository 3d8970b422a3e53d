// Puts the page together.
/* global CodeBrowser, FlameGraph, Table, find, leftOut, make, matcher, note, showActivity, showBars, tiles */
"use strict";

/**
 * @param {ReportTable} table
 * @param {(cells: Cell[]) => Node | string} [showFunction]
 */
function reportTable(table, showFunction) {
	/** @type {Column<ReportTable["rows"][0]>[]} */
	const columns = table.columns.map((title, index) => ({title, cell: row => row.cells[index]}));
	if (showFunction && table.columns[0] === "Function")
		Object.assign(columns[0], {style: "name", show: (/** @type {{cells: Cell[]}} */ row) => showFunction(row.cells)});
	return new Table(columns, table.rows, row => row.style);
}

/**
 * Some remarks are sentences and some are notes; in one list, none has a full stop.
 * @param {Report} report
 */
function remarksOf(report) {
	return make("ul", {className: "remarks"}, ...report.remarks.map(remark => make("li", {}, remark.replace(/\.$/, ""))));
}

/** @param {Report} summary */
function showSummary(summary) {
	const headline = ["Format", "Duration", "Samples", "CPUs", "Processes", "Threads", "Lost", "Partial"];
	const first = summary.fields.filter(({group, title}) => group === "health" || (!group && headline.includes(title)));
	const rest = summary.fields.filter(field => !first.includes(field));
	find("#summary").append(tiles(first.map(field => [field.title, field.text])), remarksOf(summary),
		make("details", {}, make("summary", {}, "Machine, events and symbols"),
			make("dl", {className: "facts"}, ...rest.flatMap(field => [make("dt", {}, field.title), make("dd", {}, field.text)])),
			...summary.tables.flatMap(table => [reportTable(table).element, leftOut(table.omitted, "rows", "info -n 0")])));
}

/**
 * @param {Report} comparison
 * @param {CodeBrowser} browser
 */
function showComparison(comparison, browser) {
	const {functions, names} = browser.page;
	/** @param {Cell[]} cells */
	const link = ([name, module]) => {
		const namesakes = functions.filter(({id}) => names[id].name === name);
		const found = namesakes.length === 1 ? namesakes[0] : namesakes.find(({id}) => names[id].module === module);
		return found ? browser.link(found.id) : String(name);
	};
	find("#changes").append(remarksOf(comparison));
	for (const each of comparison.tables) {
		const table = reportTable(each, link);
		const search = make("input", {type: "search", placeholder: "Search changes", ariaLabel: "Search changes"});
		search.oninput = () => {
			const matches = matcher(search.value);
			table.filter(row => row.cells.some(cell => typeof cell === "string" && matches(cell)));
		};
		find("#changes").append(make("div", {className: "controls"}, search, note(each.title || "Self cost")),
			table.element, leftOut(each.omitted, "rows", "diff -n 0"));
	}
}

/** @param {CodeBrowser} browser */
function showFlameGraph(browser) {
	const graph = new FlameGraph(find(".flame"), {
		link: id => browser.hotspots.has(id) ? browser.link(id, "Calls and source") : "",
	});
	find(".scroller").before(note(browser.page.captions.join(" ")), graph.controls);
	graph.draw();
	return graph;
}

/**
 * The function on show is named in the address, so that Back and bookmarks work.
 * @param {CodeBrowser} browser
 */
function followAddress(browser) {
	const [, id] = /^#function-(\d+)$/.exec(location.hash) || [];
	const hotspot = browser.hotspots.get(Number(id));
	if (!hotspot)
		return;
	browser.showFunction(hotspot);
	find("#function h2").focus({preventScroll: true});
	find("#function").scrollIntoView();
}

function switchTheme() {
	const {dataset} = document.documentElement;
	const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
	dataset.theme = dark ? "light" : "dark";
}

/** @param {Page} page */
function showPage(page) {
	for (const id of page.comparison ? ["summary", "breakdown", "activity"] : ["changes"]) {
		find(`#${id}`).remove();
		find(`nav a[href="#${id}"]`).remove();
	}
	find("#heading").textContent = page.heading;
	find("#theme").onclick = switchTheme;
	const browser = new CodeBrowser(page);
	if (page.comparison)
		showComparison(page.comparison, browser);
	if (page.summary) {
		showSummary(page.summary);
		showBars(page.bars || [], page.total[0], module => browser.chooseModule(module));
		showActivity(page.activity);
	}
	const idle = showFlameGraph(browser).idleFunctions();
	if (page.functions.length)
		browser.showFunction(page.functions.find(({id}) => !idle.has(id)) || page.functions[0]);
	addEventListener("hashchange", () => followAddress(browser));
	// A link to the address that the page already has changes nothing, and should still lead there.
	addEventListener("click", ({target}) =>
		target instanceof HTMLAnchorElement && target.hash === location.hash && followAddress(browser));
	followAddress(browser);
}

showPage(JSON.parse(find("#data").textContent || ""));

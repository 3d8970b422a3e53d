// From module to function, and on to its callers, callees and source.
/* global Table, find, leftOut, make, matcher, note, percent, shareColumn */
/* exported CodeBrowser, tiles */
"use strict";

/** @param {[title: string, text: string][]} figures */
function tiles(figures) {
	return make("dl", {className: "tiles"},
		...figures.map(([title, text]) => make("div", {}, make("dt", {}, title), make("dd", {}, text))));
}

/**
 * @param {Listing} listing
 * @param {number} hottest  The most that a line of the function costs.
 */
function drawListing(listing, hottest) {
	const inclusive = listing.lines.some(line => line.inclusive);
	/** @type {(tag: "td" | "th", figures: string[], text: string) => HTMLElement[]} */
	const cells = (tag, figures, text) => [
		...figures.filter((_, index) => inclusive || index !== 1).map(figure => make(tag, {className: "number"}, figure)),
		make(tag, {className: "text"}, text),
	];
	const rows = listing.lines.map(line => {
		const costs = [line.self, line.inclusive].map(cost => cost ? cost[1] : "");
		const row = make("tr", {className: line.afterGap && line.text !== undefined ? "after-gap" : ""},
			...cells("td", [...costs, String(line.number)], line.text || ""));
		row.style.setProperty("--heat", String(line.self ? line.self[0] / hottest : 0));
		return row;
	});
	const remark = listing.file && listing.remark ? `: ${listing.remark}` : "";
	const head = make("tr", {}, ...cells("th", ["Self", "Inclusive", "Line"], ""));
	return make("div", {className: "listing"},
		make("h4", {}, listing.file || "An unknown file", make("span", {className: "note"}, remark)),
		make("div", {className: "table", tabIndex: 0}, make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows))));
}

/** @param {Hotspot} hotspot */
function drawSource({listings, omittedLines}) {
	if (!listings)
		return [note("Left out to keep this page small; profkit annotate --function shows it.")];
	if (!listings.length)
		return [note("No source lines are known; build with -g, and give debug files with --symbols.")];
	const hottest = Math.max(1, ...listings.flatMap(({lines}) => lines.map(line => line.self ? line.self[0] : 0)));
	return [...listings.map(listing => drawListing(listing, hottest)), leftOut(omittedLines || 0, "lines", "annotate")];
}

class CodeBrowser {
	/** @param {Page} page */
	constructor(page) {
		this.page = page;
		this.hotspots = new Map(page.functions.map(hotspot => [hotspot.id, hotspot]));
		/** @type {string | undefined} */
		this.module = undefined;
		this.search = /** @type {HTMLInputElement} */ (find("#function-search"));
		this.search.oninput = () => this.filter();
		find("#every-module").onclick = () => this.chooseModule(undefined);
		this.functions = this.functionTable();
		this.functions.sort(this.functions.columns.findIndex(column => column.title === "Self"));
		find("#modules").append(this.moduleTable().element,
			leftOut(page.moduleCount - page.modules.length, "modules", "top --by module -n 0"));
		find("#functions").append(this.functions.element,
			leftOut(page.functionCount - page.functions.length, "functions that cost less", "top -n 0"),
			page.estimated ? note("Inclusive costs are estimates: this format records single calls, not whole stacks.") : "");
		// Without any module, the list of them would be one unknown row.
		find("#modules").hidden = !this.hasModules();
	}

	hasModules() {
		return this.page.modules.some(row => row.module !== "[unknown]");
	}

	/**
	 * A link to the function, or only the text if the page has no more on it.
	 * @param {number} id
	 * @param {string} text
	 */
	link(id, text = this.page.names[id].name) {
		return this.hotspots.has(id) ? make("a", {href: `#function-${id}`}, text) : text;
	}

	/** @returns {Column<{id: number}>[]} */
	nameColumns() {
		const {names} = this.page;
		return [
			{title: "Function", style: "name", cell: row => names[row.id].name, show: row => this.link(row.id)},
			{title: "Module", style: "aside", cell: row => this.hasModules() ? names[row.id].module : null},
		];
	}

	moduleTable() {
		/** @type {Column<Page["modules"][0]>[]} */
		const columns = [
			{title: "Module", style: "name", cell: row => row.module, show: ({module}) =>
				make("button", {value: module, onclick: () => this.chooseModule(module === this.module ? undefined : module)},
					module)},
			{title: "Self", cell: row => row.self},
			shareColumn(row => row.self, this.page.total[0]),
		];
		return new Table(columns, this.page.modules, row => row.module === this.module ? "chosen" : "");
	}

	functionTable() {
		const [total] = this.page.total;
		/** @type {Column<Hotspot>[]} */
		const columns = [
			...this.nameColumns(),
			{title: "Base self", cell: row => row.baseSelf},
			{title: "Self", cell: row => row.self},
			shareColumn(row => row.self, total),
			{title: "Base inclusive", cell: row => row.baseInclusive},
			{title: "Inclusive", cell: row => row.inclusive},
			shareColumn(row => row.inclusive, total),
			{title: "Calls", cell: row => row.calls},
		];
		return new Table(columns, this.page.functions);
	}

	/** @param {string | undefined} module */
	chooseModule(module) {
		this.module = module;
		for (const row of find("#modules tbody").children)
			row.classList.toggle("chosen", find("button", row).getAttribute("value") === module);
		find("#every-module").hidden = module === undefined;
		find("#every-module").textContent = `Only ${module} ✕`;
		this.filter();
	}

	filter() {
		const matches = matcher(this.search.value);
		this.functions.filter(({id}) => {
			const {name, module} = this.page.names[id];
			return (this.module === undefined || module === this.module) && matches(name);
		});
	}

	/**
	 * @param {string} title
	 * @param {Calls} calls
	 */
	drawCalls(title, calls) {
		/** @type {Column<Call>[]} */
		const columns = [
			this.nameColumns()[0],
			{title: "Call site", style: "aside", cell: call => call.site},
			{title: "Cost", cell: call => call.cost},
			shareColumn(call => call.cost, this.page.total[0]),
			{title: "Calls", cell: call => call.calls},
		];
		return make("div", {id: title.toLowerCase()}, make("h3", {}, title), new Table(columns, calls.rows).element,
			leftOut(calls.omitted, title.toLowerCase(), "calls -n 0"));
	}

	/** @param {Hotspot} hotspot */
	showFunction(hotspot) {
		const {name, module} = this.page.names[hotspot.id], {callers, callees} = hotspot;
		/** @type {(title: string, figure: Figure | null | undefined, ofTotal?: boolean) => [string, string][]} */
		const tile = (title, figure, ofTotal) =>
			figure ? [[title, ofTotal ? `${figure[1]} · ${percent(figure[0], this.page.total[0])}` : figure[1]]] : [];
		find("#function").replaceChildren(
			make("h2", {tabIndex: -1}, make("code", {}, name), " ", !this.hasModules() ? ""
				: make("a", {className: "note", href: "#hotspots", onclick: () => this.chooseModule(module)}, module)),
			tiles([...tile("Self", hotspot.self, true), ...tile("Inclusive", hotspot.inclusive, true),
				...tile("Base self", hotspot.baseSelf), ...tile("Base inclusive", hotspot.baseInclusive),
				...tile("Calls", hotspot.calls)]),
			this.page.comparison ? note("The calls and the source are those of the new side.") : "",
			callers && callees
				? make("div", {className: "pair"}, this.drawCalls("Callers", callers), this.drawCalls("Callees", callees))
				: note("The capture records no callers."),
			make("div", {id: "source"}, make("h3", {}, "Source"), ...drawSource(hotspot)));
	}
}

// Zoom, search and keys for the flame graph that flame.c lays out.
/* exported animateSheet */
"use strict";

/**
 * An HTML element, in an SVG document too. Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties = {}, ...children) {
	const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
	element.append(...children);
	return Object.assign(/** @type {HTMLElementTagNameMap[Tag]} */ (element), properties);
}

/**
 * An element that is known to be there.
 * @param {string} selector
 * @param {ParentNode} within
 */
function find(selector, within = document) {
	return /** @type {HTMLElement} */ (within.querySelector(selector));
}

/**
 * @param {Element} element
 * @param {Record<string, string | number>} values
 */
function setAttributes(element, values) {
	for (const [name, value] of Object.entries(values))
		element.setAttribute(name, String(value));
}

/**
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/**
 * A search finds its text in any case, and also what it matches as a regular expression.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
	/** @param {string} name */
	const contains = name => name.toLowerCase().includes(query.toLowerCase());
	try {
		const pattern = new RegExp(query, "i");
		return name => contains(name) || pattern.test(name);
	} catch (notAPattern) {
		return contains;
	}
}

/**
 * @typedef {object} Frame
 * @property {FlameData["names"][0]} name
 * @property {number} depth
 * @property {number} start
 * @property {number} width
 * @property {string} colour
 * @property {string} figures
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

/**
 * @param {FlameData} data
 * @returns {Frame[]}
 */
function linkFrames(data) {
	/** @type {Frame[]} */
	const path = [];
	return data.frames.map(([name, depth, start, width, colour, figures]) => {
		const parent = path[depth - 1];
		path[depth] = {name: data.names[name], depth, start, width, colour, figures, parent, children: []};
		if (parent)
			parent.children.push(path[depth]);
		return path[depth];
	});
}

/**
 * A frame over all that is not idle, if idle time is the largest part and so comes first.
 * @param {Frame} root
 * @param {number} idleId
 * @returns {Frame | undefined}
 */
function withoutIdle(root, idleId) {
	const [first, ...children] = root.children, label = "all but idle";
	if (!idleId || !children.length || first.name.id !== idleId)
		return undefined;
	const width = root.width - first.width, name = {id: -1, title: label, label, brief: label};
	return {...root, name, start: first.width, width, figures: percent(width, root.width), children};
}

const NARROWEST_FRAME = 1.5, NARROWEST_LABEL = 24, LABEL_INDENT = 4, CHARACTER_WIDTH = 6.7; // pixels

/**
 * A name that is cut says so: part of an address or a name would pass for another.
 * @param {Frame["name"]} name
 * @param {number} room  In pixels.
 */
function labelWithin({label, brief}, room) {
	if (room < NARROWEST_LABEL)
		return "";
	const most = Math.floor((room - LABEL_INDENT) / CHARACTER_WIDTH);
	return [label, brief].find(text => text.length <= most) || `${[...brief].slice(0, most - 1).join("")}…`;
}

class FlameGraph {
	/**
	 * @param {HTMLElement} picture
	 * @param {{resized?: (height: number) => void, link?: (id: number) => Node | string}} host
	 */
	constructor(picture, host) {
		this.picture = picture;
		this.host = host;
		/** @type {FlameData} */
		const data = JSON.parse(find("metadata", picture).textContent || "");
		this.names = data.names;
		this.pruned = data.pruned;
		this.idle = data.idle;
		this.frames = linkFrames(data);
		this.roots = this.frames.filter(frame => !frame.parent);
		this.model = find("svg", picture);
		/** @type {Frame | undefined} */
		this.zoomed = undefined;
		this.chosen = this.roots[0];
		/** @type {Set<Frame["name"]>} */
		this.matches = new Set();
		/** @type {Map<Element | null, Frame>} */
		this.drawn = new Map();

		this.search = make("input", {type: "search", placeholder: "Search frames", ariaLabel: "Search frames"});
		this.reset = make("button", {onclick: () => this.zoom(undefined)}, "Reset zoom");
		const busy = withoutIdle(this.roots[0], data.idle);
		const skipIdle = busy ? make("button", {onclick: () => this.zoom(busy)}, "Zoom past idle") : "";
		this.found = make("output", {className: "found"});
		this.status = make("output", {className: "status"});
		this.link = make("span");
		this.controls = make("div", {className: "flame-controls"},
			make("div", {}, this.search, this.reset, skipIdle, this.found), make("div", {}, this.status, this.link));
		this.listen();
	}

	/** The ids of the functions in idle stacks. */
	idleFunctions() {
		const frames = this.frames.filter(frame => this.idle && frame.name.id === this.idle);
		for (const frame of frames)
			frames.push(...frame.children);
		return new Set(frames.map(frame => frame.name.id));
	}

	listen() {
		/** @param {Event} event */
		const frameAt = event => this.drawn.get(/** @type {Element} */ (event.target).closest("svg"));
		setAttributes(this.picture, {tabindex: 0, role: "application", "aria-label": "Flame graph"});
		this.picture.onclick = event => frameAt(event) && this.zoom(frameAt(event));
		this.picture.onmouseover = event => this.describe(frameAt(event) || this.chosen);
		this.picture.onmouseleave = () => this.describe(this.chosen);
		this.picture.onkeydown = event => this.press(event);
		this.search.oninput = () => this.highlight(this.search.value);
		addEventListener("resize", () => this.draw());
	}

	/** @param {Frame | undefined} frame */
	zoom(frame) {
		this.zoomed = frame;
		this.chosen = frame || this.roots[0];
		this.draw();
	}

	/** @param {Frame} frame */
	describe(frame) {
		const hint = frame === this.roots[0] && !this.zoomed ? " · Click to zoom, or use the arrows, Enter and Esc" : "";
		this.status.textContent = `${frame.name.title}: ${frame.figures}${hint}`;
		this.link.hidden = frame !== this.chosen;
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const {parent, children} = this.chosen;
		const level = [...this.drawn.values()].filter(frame => frame.depth === this.chosen.depth);
		const place = level.indexOf(this.chosen);
		/** @type {Record<string, Frame | undefined>} */
		const moves = {
			ArrowUp: parent,
			ArrowDown: [...this.drawn.values()].find(frame => frame.parent === this.chosen) || children[0],
			ArrowLeft: level[place - 1],
			ArrowRight: level[place + 1],
		};
		if (event.altKey || event.ctrlKey || event.metaKey)
			return;
		if (event.key in moves)
			this.choose(moves[event.key] || this.chosen);
		else if (event.key === "Enter" || event.key === "Escape")
			this.zoom(event.key === "Enter" ? this.chosen : undefined);
		else if (event.key === "/")
			this.search.focus();
		else
			return;
		event.preventDefault();
	}

	/** @param {Frame} frame */
	choose(frame) {
		this.chosen = frame;
		if (![...this.drawn.values()].includes(frame))
			this.zoomed = frame;
		this.draw();
		find(".chosen", this.picture).scrollIntoView({block: "nearest"});
	}

	/** @param {string} query */
	highlight(query) {
		const matches = matcher(query);
		this.matches = new Set(this.names.filter(name => query && name.id >= 0 &&
			(matches(name.title) || matches(name.label))));
		const shares = this.roots.map(root => {
			let width = 0;
			for (const pending = [root]; pending.length;) {
				const frame = /** @type {Frame} */ (pending.pop());
				if (this.matches.has(frame.name))
					width += frame.width;
				else
					pending.push(...frame.children);
			}
			return `${percent(width, root.width)} of ${root.name.label}`;
		});
		const result = this.matches.size ? `Matched ${shares.join(", ")}` : "No match";
		this.found.textContent = query && result + (this.pruned ? ", not counting frames that are left out" : "");
		this.picture.classList.toggle("searching", query !== "");
		this.draw();
	}

	draw() {
		const {start, width} = this.zoomed && this.zoomed.width ? this.zoomed : {start: 0, width: 1};
		const pixels = /** @type {Element} */ (this.picture.closest(".sheet, .scroller")).clientWidth / width;
		const rowHeight = Number(this.model.getAttribute("height"));
		const shapes = document.createDocumentFragment();
		let levels = 0;
		/** @type {(frame: Frame, left: number, share: number, style: string) => void} */
		const add = (frame, left, share, style) => {
			const shape = /** @type {Element} */ (this.model.cloneNode(true));
			const [title, box, label] = shape.children;
			setAttributes(shape, {x: `${100 * left}%`, y: frame.depth * rowHeight, width: `${100 * share}%`, class: style});
			shape.classList.toggle("match", this.matches.has(frame.name));
			shape.classList.toggle("chosen", frame === this.chosen);
			title.textContent = `${frame.name.title}: ${frame.figures}`;
			box.setAttribute("fill", frame.colour);
			label.textContent = labelWithin(frame.name, share * width * pixels);
			levels = Math.max(levels, frame.depth + 1);
			shapes.append(shape);
			this.drawn.set(shape, frame);
		};
		this.drawn.clear();
		for (let above = this.zoomed && this.zoomed.parent; above; above = above.parent)
			add(above, 0, 1, "above");
		for (const pending = this.zoomed ? [this.zoomed] : [...this.roots].reverse(); pending.length;) {
			const frame = /** @type {Frame} */ (pending.pop());
			add(frame, (frame.start - start) / width, frame.width / width, "");
			pending.push(...frame.children.filter(child => child.width * pixels >= NARROWEST_FRAME).reverse());
		}
		find("g", this.picture).replaceChildren(shapes);
		this.picture.setAttribute("height", String(levels * rowHeight));
		this.reset.disabled = !this.zoomed;
		this.link.replaceChildren(this.host.link ? this.host.link(this.chosen.name.id) : "");
		this.describe(this.chosen);
		if (this.host.resized)
			this.host.resized(levels * rowHeight);
	}
}

/**
 * Brings an SVG file to life. Its controls are made here, so that a still picture has none.
 * @param {number} controlsHeight
 * @param {number} margin
 */
function animateSheet(controlsHeight, margin) {
	const sheet = find(".sheet"), stage = find(".stage"), top = Number(stage.getAttribute("y"));
	const graph = new FlameGraph(find(".flame"), {
		resized: height => setAttributes(sheet, {height: top + controlsHeight + height + margin}),
	});
	const holder = document.createElementNS(sheet.namespaceURI, "foreignObject");
	setAttributes(holder, {x: "1%", y: top, width: "98%", height: controlsHeight});
	holder.append(graph.controls);
	stage.before(holder);
	setAttributes(stage, {y: top + controlsHeight});
	setAttributes(sheet, {width: "100%"});
	graph.draw();
}

// Draws the switches by tiers, with their hosts below. Ordinary links share a few paths, one for
// each shade of load, so that tens of thousands stay quick and faults stand out on top.

const STATE_COLOURS = {
  down: "bad", failed: "bad", lost: "bad", loop: "bad", init: "warn", armed: "warn",
  narrow: "warn", quarantined: "warn", unused: "warn", drained: "good", changed: "change",
  slow: "warn", miscabled: "warn", silent: "warn", disabled: "good",
};
const DASHED_STATES = new Set(["down", "failed", "drained", "quarantined", "disabled"]);
const SHADES = 4;
const BOX_HEIGHT = 18;
const LETTER_WIDTH = 6.6;
const MARGIN = 14;
const MOST_FLAGS = 40;
const MOST_LETTERS = 32;

class FabricMap {
  constructor(map) {
    this.frame = html("div", { class: "frame" });
    this.details = html("div", { id: "details" });
    this.legend = html("span", { class: "legend" });
    this.zoom = html("input", { type: "range", min: 0, max: 6, step: 0.5, value: 0 });
    this.zoom.oninput = () => this.draw();
    addEventListener("resize", () => this.draw());
    this.element = html("section", {}, this.tools(), this.frame, this.details);
    this.load(map);
  }

  /** Takes a map in place of the last one. */
  load(map) {
    this.map = map;
    this.chosen = map.switches.find((node) => node.guid === this.chosen?.guid);
    this.rows = [];
    for (const node of map.switches) {
      Object.assign(node, { links: [], hosts: [] });
      (this.rows[node.tier] ??= []).push(node);
    }
    // Switches that have gone come last in the answer.
    const byName = (a, b) => nameOf(a).localeCompare(nameOf(b), "en", { numeric: true });
    for (const row of this.rows) if (map.tree && row.some((node) => node.gone)) row.sort(byName);
    for (const link of map.links) {
      link.ends = [map.switches[link.a], map.switches[link.b]];
      link.routes = link.load ?? link.load_before ?? 0;
      for (const end of new Set(link.ends)) end.links.push(link);
    }
    map.hosts.sort((a, b) => a.switch_port - b.switch_port);
    for (const host of map.hosts) map.switches[host.switch]?.hosts.push(host);
    this.peak = map.links.reduce((most, link) => Math.max(most, link.routes), 0);
  }

  tools() {
    const search = html("input", { type: "search", placeholder: "Name, GUID or LID" });
    search.oninput = () => this.find(search.value.trim());
    return html("div", { class: "tools" }, search, html("label", {}, "Zoom ", this.zoom), this.legend);
  }

  /** The colour and the meaning of each shade. */
  shadeKeys() {
    const shades = new Set(this.map.links.filter((link) => link.state === "active").map((link) => this.shadeOf(link)));
    return (this.peak > 0 ? [...shades].sort() : []).map((shade) => {
      const most = count(Math.floor((this.peak * shade) / SHADES));
      return [`load${shade}`, shade === 0 ? "no routes" : `up to ${most} routes`];
    });
  }

  keys() {
    const keys = this.shadeKeys();
    const states = new Set([...this.map.links, ...this.map.hosts].map((each) => each.state));
    for (const [state, colour] of Object.entries(STATE_COLOURS))
      if (states.has(state)) keys.push([colour, state]);
    if (this.map.switches.some((node) => node.moved)) keys.push(["change", "table changes"]);
    return keys.map(([colour, text]) =>
      html("span", { class: "key" }, html("i", { style: `background: var(--${colour})` }), text));
  }

  shadeOf(link) {
    return this.peak === 0 ? 0 : Math.ceil((SHADES * link.routes) / this.peak);
  }

  /** Gives each switch and host its place, and returns the height. */
  layOut(width) {
    const gap = Math.max(70, Math.min(190, 460 / this.rows.length));
    let y = 44;
    this.below = 0;
    for (const row of [...this.rows].reverse()) {
      const step = (width - 2 * MARGIN) / row.length;
      const box = Math.min(110, Math.max(step * 0.8, 1));
      const most = row.reduce((so_far, node) => Math.max(so_far, node.hosts.length), 0);
      const cell = Math.max(Math.min(9, box), 3);
      const columns = Math.max(1, Math.floor(box / cell));
      // Names that do not fit their boxes stand upright outside the top and the bottom row.
      const longest = row.reduce((so_far, node) => Math.max(so_far, nameOf(node).length), 0);
      const isOuter = row === this.rows[0] || row === this.rows.at(-1);
      const upright = isOuter && step >= 12 && longest * LETTER_WIDTH > box - 4;
      const room = upright ? Math.min(longest, MOST_LETTERS) * LETTER_WIDTH + 8 : 0;
      const foot = BOX_HEIGHT + Math.ceil(most / columns) * cell;
      if (row === this.rows[0]) this.below = room;
      else y += room;
      row.top = row === this.rows[0] ? y : y - room;
      row.forEach((node, at) => {
        Object.assign(node, { x: MARGIN + step * (at + 0.5), y, box });
        node.upright = upright && (row === this.rows[0] ? [y + foot + 8, "end"] : [y - 6, "start"]);
        const left = node.x - (Math.min(columns, node.hosts.length) * Math.min(cell, box)) / 2;
        node.hosts.forEach((host, index) => {
          host.x = left + (index % columns) * cell;
          host.y = y + BOX_HEIGHT + 4 + Math.floor(index / columns) * cell;
          host.size = [Math.min(cell - 1, box), cell - 1];
        });
      });
      y += foot + gap;
    }
    return y - gap + 24 + this.below;
  }

  lineOf(link) {
    const [upper, lower] = [...link.ends].sort((a, b) => a.y - b.y);
    // Parallel cables fan out by their port numbers.
    const shift = ((link.a_port % 8) - 3.5) * Math.min(upper.box, lower.box) * 0.05;
    const [from, to] = [(upper.x + shift).toFixed(1), (lower.x + shift).toFixed(1)];
    if (upper.y !== lower.y) return `M${from} ${upper.y + BOX_HEIGHT}L${to} ${lower.y}`;
    const rise = Math.min(70, 20 + Math.abs(upper.x - lower.x) / 8);
    return `M${from} ${upper.y}Q${(upper.x + lower.x) / 2} ${upper.y - rise} ${to} ${lower.y}`;
  }

  stroke(links, colour, width, more = {}) {
    const d = links.map((link) => this.lineOf(link)).join("");
    return svg("path", { d, stroke: `var(--${colour})`, "stroke-width": width, ...more });
  }

  loadPaths(links) {
    return Array.from({ length: SHADES + 1 }, (_, shade) => {
      const some = links.filter((link) => link.state === "active" && this.shadeOf(link) === shade);
      // A crowd of links fades, so that the few with an unusual load show.
      const room = Math.sqrt(this.scale / Math.max(some.length, 1));
      const width = Math.max(0.15, Math.min(1.6, 16 * room));
      return this.stroke(some, `load${shade}`, width, { opacity: Math.max(0.35, Math.min(1, 20 * room)) });
    });
  }

  faultPaths() {
    return Object.entries(STATE_COLOURS).flatMap(([state, colour]) => {
      const links = this.map.links.filter((link) => link.state === state);
      const dashes = { "stroke-dasharray": DASHED_STATES.has(state) ? "7 4" : "none" };
      if (links.length === 0) return [];
      const width = links.length > 12 ? 1.5 : 2.5;
      return [this.stroke(links, "page", width + 2), this.stroke(links, colour, width, { ...dashes, "data-state": state })];
    });
  }

  colourOf(node) {
    if (node.gone) return STATE_COLOURS[node.gone];
    const isGone = (link) => ["failed", "lost", "down"].includes(link.state);
    if (node.links.length > 0 && node.links.every(isGone)) return "bad";
    if (node.drained) return "good";
    return node.moved ? "change" : "node";
  }

  hostColour(host) {
    return STATE_COLOURS[host.state] ?? "load1";
  }

  /** Whether a link or a host is to be noticed, however small it is drawn. */
  standsOut(item) {
    return item.state !== "active";
  }

  press(node) {
    this.choose(node === this.chosen ? null : node);
  }

  shapesOf(node) {
    const box = (x, y, [width, height], colour, kind, title, host) => {
      const shape = svg("rect", { x, y, width, height, fill: `var(--${colour})`, class: kind }, svg("title", {}, title));
      shape.onclick = () => this.press(node, host);
      return shape;
    };
    const shapes = [box(node.x - node.box / 2, node.y, [node.box, BOX_HEIGHT], this.colourOf(node), "switch", nameOf(node))];
    for (const host of node.hosts) {
      const colour = this.hostColour(host);
      shapes.push(box(host.x, host.y, host.size, colour, "host", `${nameOf(host)}: ${host.state}`, host));
      if (this.standsOut(host) && host.size[1] < 6)
        this.rings.push(svg("circle", { cx: host.x + 1, cy: host.y + 1, r: 5, stroke: `var(--${colour})` }));
    }
    const letters = Math.floor((node.box - 4) / LETTER_WIDTH);
    const name = nameOf(node);
    if (node.upright) {
      const [y, anchor] = node.upright;
      const transform = `translate(${node.x + 4} ${y}) rotate(-90)`;
      shapes.push(svg("text", { transform, "text-anchor": anchor, class: "upright" }, name.slice(0, MOST_LETTERS)));
    } else if (letters >= Math.min(name.length, 6)) {
      const text = name.length > letters ? "\u2026" + name.slice(1 - letters) : name;
      shapes.push(svg("text", { x: node.x, y: node.y + 13, "text-anchor": "middle", class: "name" }, text));
    } else {
      this.unnamed.add(node);
    }
    return shapes;
  }

  /** Names above the switches that are too small for theirs, worst first and without overlaps. */
  flags(nodes, width) {
    const taken = [];
    for (const node of nodes.filter((each) => this.unnamed.has(each))) {
      const text = nameOf(node).slice(0, MOST_LETTERS);
      const half = (text.length * LETTER_WIDTH) / 2 + 4;
      const x = Math.max(half, Math.min(width - half, node.x));
      const clashes = (other) => other.y === node.y && Math.abs(other.x - x) < other.half + half;
      if (taken.length < MOST_FLAGS && !taken.some(clashes)) taken.push({ x, y: node.y, half, text });
    }
    return taken.map(({ x, y, text }) => svg("text", { x, y: y - 5, "text-anchor": "middle", class: "flag" }, text));
  }

  draw() {
    this.scale = 2 ** this.zoom.value;
    const width = Math.max(this.frame.clientWidth, 600) * this.scale;
    const height = this.layOut(width);
    this.unnamed = new Set();
    this.rings = [];
    const shapes = this.map.switches.flatMap((node) => this.shapesOf(node));
    const tiers = this.rows.map((row, tier) => {
      const name = this.map.tree ? `tier ${tier}` : `distance ${tier}`;
      const text = `${name}: ${count(row.length)} ${row.length === 1 ? "switch" : "switches"}`;
      return svg("text", { x: MARGIN, y: row.top - 22, class: "tier" }, text);
    });
    this.focus = svg("g");
    this.labels = svg("g");
    const nodes = svg("g");
    for (const shape of shapes.concat(this.rings)) nodes.append(shape);
    const links = svg("g", { class: "links" }, this.loadPaths(this.map.links));
    this.picture = svg("svg", { width, height, role: "img", "aria-label": "The fabric" }, links, this.focus, this.faultPaths(), nodes, tiers, this.labels);
    this.frame.replaceChildren(this.picture);
    this.legend.replaceChildren(...this.keys());
    this.choose(this.chosen);
  }

  choose(node) {
    this.chosen = node;
    this.picture.classList.toggle("chosen", Boolean(node));
    this.focus.replaceChildren(...(node ? this.loadPaths(node.links) : []));
    const faults = (each) => [...each.links, ...each.hosts].filter((one) => this.standsOut(one)).length;
    const worst = this.map.switches.filter((each) => faults(each) > 0).sort((a, b) => faults(b) - faults(a));
    const width = Number(this.picture.getAttribute("width"));
    this.labels.replaceChildren(...this.flags(node ? [node, ...worst] : worst, width));
    this.details.replaceChildren((node && this.portsOf(node)) || "");
    if (node && Math.abs(node.x - this.frame.scrollLeft - this.frame.clientWidth / 2) > this.frame.clientWidth / 2)
      this.frame.scrollLeft = node.x - this.frame.clientWidth / 2;
  }

  portsOf(node) {
    const ports = node.hosts.map((host) => [host.switch_port, nameOf(host) + (host.lid ? `, LID ${host.lid}` : ""), host.state, null]);
    for (const link of node.links) {
      const first = link.ends[0] === node;
      const peer = { ...link.ends[first ? 1 : 0], port: first ? link.b_port : link.a_port };
      const loads = [link.load_before, link.load].filter((load) => load !== undefined).map(count);
      ports.push([first ? link.a_port : link.b_port, this.button(peer), link.state, loads.join(" \u2192 ")]);
    }
    const moved = node.moved ? `, ${count(node.moved)} entries change` : "";
    const title = `${nameOf(node)} (${node.guid}), LID ${node.lid}${moved}`;
    return table(title, ["Port", "Peer", "State", "Routes"], ports.sort((a, b) => a[0] - b[0]), (row) => row);
  }

  find(text) {
    const all = [...this.map.switches, ...this.map.hosts];
    const found = text && (all.find((each) => [each.guid, each.name, each.short_name, String(each.lid)].includes(text)) ?? all.find((each) => each.name.includes(text)));
    this.choose(found && "switch" in found ? this.map.switches[found.switch] : found);
  }

  /** The name of a node or port, which shows it in the drawing when pressed. */
  button(place) {
    const button = html("button", { class: "place" }, nameOf(place));
    button.onclick = () => {
      this.find(place.guid);
      this.element.scrollIntoView();
    };
    return button;
  }
}


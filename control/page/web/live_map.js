// The map, shaded by what the ports have counted.

const short = (number) => number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const percent = (share) => `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;

// Each shade but the first begins at a step. Waiting has no common unit, so it goes by the worst port.
const MEASURES = {
  traffic: { title: "Traffic", steps: () => [0.01, 0.25, 0.5, 0.85], show: percent, none: "idle" },
  errors: { title: "Errors", steps: () => [1, 10, 100, 1000], show: count, none: "none" },
  wait: { title: "Waiting", steps: (peak) => [1e-3, 1e-2, 1e-1, 0.5].map((part) => Math.max(part * peak, 1)), show: (ticks) => `${short(ticks)}/s`, none: "little" },
};
const UNMEASURED = { gbps: 0, traffic: 0, errors: 0, wait: 0 };

class LiveMap extends FabricMap {
  /** `plot` is called with a port that the user picks. */
  constructor(map, plot) {
    super(map);
    this.plot = plot;
    this.ports = new Map();
  }

  /** Takes the nodes of an answer to `measures`. */
  measure(nodes) {
    this.ports.clear();
    for (const [guid, rows] of Object.entries(nodes))
      for (const [port, gbps, rate, errors, wait] of rows)
        this.ports.set(`${guid}/${port}`, { gbps, traffic: rate ? gbps / rate : 0, errors, wait });
  }

  at(node, port) {
    return this.ports.get(`${node?.guid}/${port}`) ?? UNMEASURED;
  }

  /** The two ports of a link or of a host's cable, each as its node and its number. */
  endsOf(item) {
    return item.ends ? [[item.ends[0], item.a_port], [item.ends[1], item.b_port]] : [[this.map.switches[item.switch], item.switch_port], [item, item.port]];
  }

  /** Draws it by a key of MEASURES. Without measurements it shows the routes. */
  shadeBy(name) {
    this.by = this.ports.size > 0 ? name : null;
    this.element.dataset.shade = this.by ?? "routes";
    const items = [...this.map.links, ...this.map.hosts];
    if (this.by) {
      for (const item of items) item.value = Math.max(...this.endsOf(item).map((end) => this.at(...end)[name]));
      this.steps = MEASURES[name].steps(items.reduce((most, item) => Math.max(most, item.value), 0));
      for (const item of items) item.shade = this.steps.filter((step) => item.value >= step).length;
    }
    this.draw();
  }

  shadeOf(link) {
    return this.by ? link.shade : super.shadeOf(link);
  }

  shadeKeys() {
    if (!this.by) return super.shadeKeys();
    const { show, none } = MEASURES[this.by];
    return [none, ...this.steps.map((step) => `\u2265 ${show(step)}`)].map((text, shade) => [`load${shade}`, text]);
  }

  standsOut(item) {
    return super.standsOut(item) || (this.by === "errors" && item.shade > 0) || (this.by === "wait" && item.shade === SHADES);
  }

  hostColour(host) {
    return this.by && host.state === "active" ? `load${host.shade}` : super.hostColour(host);
  }

  loadPaths(links) {
    const paths = super.loadPaths(links);
    // One bad cable among thousands must be seen.
    const marked = links.filter((link) => link.state === "active" && this.standsOut(link));
    if (marked.length > 60) return paths;
    return paths.concat(marked.flatMap((link) => [this.stroke([link], "page", 5), this.stroke([link], `load${link.shade}`, 2.5, { class: "marked" })]));
  }

  press(node, host) {
    if (host) this.plot(host);
    else super.press(node);
  }

  portsOf(node) {
    const rows = [...node.links, ...node.hosts].map((item) => {
      const ends = this.endsOf(item);
      const [own, far] = ends[0][0] === node ? ends : ends.reverse();
      return { item, own, far, number: own[1] };
    });
    const headings = ["Port", "Peer", "State", "Sent", "Received", "Errors here", "Errors there", "Wait/s"];
    return table(`${nameOf(node)} (${node.guid}), LID ${node.lid}`, headings, rows.sort((a, b) => a.number - b.number), ({ item, own, far, number }) => {
      const [here, there] = [this.at(...own), this.at(...far)];
      const button = ([at, port], text) => linkButton(text, () => this.plot({ ...at, port }));
      return [
        button(own, String(number)), button(far, nameOf({ ...far[0], port: far[1] })), item.state,
        percent(here.traffic), percent(there.traffic), count(here.errors), count(there.errors), short(here.wait),
      ];
    });
  }
}

function linkButton(text, press) {
  const button = html("button", { class: "place" }, text);
  button.onclick = press;
  return button;
}


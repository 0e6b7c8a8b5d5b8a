// A port's counters over time, and the strip of the timeline. Dygraphs writes its labels as markup,
// so it gets only numbers and constant names, and never a description.

const PLOT_COLOURS = ["#2f7ed8", "#e0803a", "#8a5cf0", "#1c9c7c", "#8c8f3a", "#d1476b"];
const TRAFFIC_COUNTERS = new Set(["PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortXmitWait"]);

const localTime = (time) => new Date(time).toLocaleString("sv-SE");

class PortPlots {
  /** `zoom` is called with the times between which the user has dragged. */
  constructor(zoom) {
    this.zoom = zoom;
    this.graphs = [];
    this.element = html("div", { class: "plots" });
  }

  clear(...notes) {
    for (const graph of this.graphs.splice(0)) graph.destroy();
    this.element.replaceChildren(...notes.map((text) => html("p", { class: "faint" }, text)));
  }

  /** Takes an answer to `counters`. */
  show(answer) {
    if (!window.Dygraph) return this.clear("The plots need dygraphs: install libjs-dygraphs, and restart weftd.");
    if (answer.samples.length === 0) return this.clear("This port was not measured in that time.");
    this.clear();
    const errors = Object.keys(answer.total.counters).filter((name) => !TRAFFIC_COUNTERS.has(name));
    const perMinute = (read) => (sample) => (60 * (read(sample) ?? 0)) / sample.seconds;
    const errorSeries = errors.map((name) => [name, perMinute((sample) => sample.counters[name])]);
    const plots = [
      ["Traffic, Gb/s", [["sent", (sample) => sample.transmit_gbps], ["received", (sample) => sample.receive_gbps]], PLOT_COLOURS, answer.gbps],
      ["Errors a minute", errors.length ? errorSeries : [["none", () => 0]], errors.length ? [...PLOT_COLOURS].reverse() : ["#97a1b0"]],
      ["Waiting, ticks a second", [["PortXmitWait", (sample) => sample.wait_per_second]], PLOT_COLOURS.slice(2)],
    ];
    // All boxes get their sizes before the first is drawn.
    const boxes = plots.map(([title]) => {
      const [legend, area] = [html("div", { class: "series" }), html("div", { class: "plot" })];
      this.element.append(html("figure", {}, html("figcaption", {}, html("b", {}, title), legend), area));
      return { legend, area };
    });
    plots.forEach((plot, at) => this.plot(answer, boxes[at], ...plot.slice(1)));
  }

  plot({ samples }, { legend, area }, series, colors, ceiling) {
    // Each sample is a step from its beginning to its end, and a time without one is a gap.
    const rows = samples.flatMap((sample, at) => {
      const values = series.map(([, read]) => read(sample));
      const [since, until, next] = [sample.since, sample.until, samples[at + 1]?.since].map(Date.parse);
      const joins = next - until < (until - since) / 2;
      const own = [new Date(since), ...values];
      return joins ? [own] : [own, [new Date(until), ...values], [new Date(until), ...values.map(() => NaN)]];
    }).sort((a, b) => a[0] - b[0]);
    const peak = rows.reduce((most, row) => Math.max(most, ...row.slice(1).filter(Number.isFinite)), ceiling ?? 0);
    const line = getComputedStyle(area).getPropertyValue("--rule");
    this.graphs.push(new Dygraph(area, rows, {
      labels: ["time", ...series.map(([name]) => name)],
      colors, labelsDiv: legend, legend: "always", valueRange: [0, 1.08 * peak || 10],
      stepPlot: true, fillGraph: true, fillAlpha: 0.12, strokeWidth: 1.5, labelsKMB: true, axisLabelFontSize: 11,
      gridLineColor: line, axisLineColor: line, axes: { x: { drawGrid: false, pixelsPerLabel: 75 }, y: { axisLabelWidth: 40 } },
      zoomCallback: (since, until) => this.zoom(since, until),
    }));
  }
}

/** The events of an answer to `timeline` as bars. `zoom` is called with the time of one that is pressed. */
function timelineStrip(answer, zoom) {
  const [since, until] = [Date.parse(answer.since), Date.parse(answer.until)];
  const part = (until - since) / answer.counts.length;
  const sum = (counts) => counts.reduce((a, b) => a + b);
  const peak = Math.max(...answer.counts.map(sum), 1);
  const bars = answer.counts.map((counts, at) => {
    const [, warnings, errors] = counts;
    const begin = since + at * part;
    if (sum(counts) === 0) return html("span");
    const title = `${localTime(begin)}: ${count(sum(counts))} events, with ${count(warnings)} warnings and ${count(errors)} errors`;
    const height = 15 + 85 * Math.sqrt(sum(counts) / peak);
    const bar = html("button", { title, class: errors ? "error" : warnings ? "warning" : "info", style: `height: ${height}%` });
    bar.onclick = () => zoom(begin - part, begin + 2 * part);
    return bar;
  });
  const ticks = [since, (since + until) / 2, until].map((time) => html("span", {}, localTime(time)));
  return [html("div", { class: "strip" }, bars), html("div", { class: "ticks" }, ticks)];
}


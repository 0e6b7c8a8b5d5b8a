// The live page. What the user has chosen is in the address, after its #, so that a link shows the same.

const REFRESH_MS = 5000;
const RANGES = [[null, "Live"], ["6h", "6 hours"], ["1d", "Day"], ["7d", "Week"], ["30d", "Month"]];
const TONES = { error: "bad", warning: "warn" };

const chosen = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const withValues = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
const choose = (changes) => (location.hash = withValues({ ...chosen(), ...changes }));
const zoomTo = (since, until) => choose({ since: new Date(since).toISOString(), until: new Date(until).toISOString() });
const siteOf = (place) => place.guid + ("port" in place ? `/${place.port}` : "");

async function ask(name, fields = {}) {
  const response = await fetch(`data/${name}?${withValues(fields)}`, { signal: AbortSignal.timeout(60000) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const parts = Object.fromEntries(
  ["title", "ranges", "figures", "shades", "map", "measured", "findings", "notes", "port", "events", "strip", "top", "changes"].map((id) => [id, html("div", { id })]));
const plots = new PortPlots(zoomTo);
let drawing = null;
let topPort = null;

const card = (kind, title, tools, ...content) =>
  html("section", { class: `card ${kind}` }, html("header", {}, html("h2", {}, title), tools), ...content);

document.body.append(
  html("header", { class: "top" }, parts.title, parts.ranges), parts.figures,
  html("main", {},
    card("wide", "Fabric", [parts.measured, parts.shades], parts.map),
    card("beside", "Findings", null, parts.notes, parts.findings),
    card("whole", "Port", parts.port, plots.element),
    card("wide tall", "Timeline", null, parts.strip, parts.events),
    card("", "Top ports", null, parts.top),
    card("", "Changes", null, parts.changes)));

const shownKeys = new Map();

/** Runs `act` unless it has last run for the same key. So what is unchanged keeps its scroll and focus. */
async function ifChanged(name, key, act) {
  const text = JSON.stringify(key);
  if (shownKeys.get(name) === text) return;
  await act();
  shownKeys.set(name, text);
}

const note = (text) => html("p", { class: "faint" }, text);
const put = (id, ...content) => parts[id].replaceChildren(...content.flat().filter(Boolean));

/** Shows one member of an answer in a part, or else the refusal. */
const show = (id, answer, member, build) =>
  ifChanged(id, answer.error ?? answer[member], () => put(id, answer.error ? note(answer.error) : build(answer[member])));

function choices(field, options, more = {}) {
  return options.map(([value, title]) => {
    const button = html("button", { "aria-pressed": (chosen()[field] ?? null) === value }, title);
    button.onclick = () => choose({ [field]: value, ...more });
    return button;
  });
}

function showChoices() {
  const { since, until } = chosen();
  const zoomed = until && html("button", { "aria-pressed": true }, `${localTime(since)} to ${localTime(until)}`);
  put("ranges", zoomed, choices("since", RANGES, { until: null }));
  put("shades", choices("shade", Object.entries(MEASURES).map(([name, { title }]) => [name === "traffic" ? null : name, title])));
}

function placeButton(place) {
  return linkButton(nameOf(place), () => ("port" in place ? choose({ port: siteOf(place) }) : drawing?.find(place.guid)));
}

function showStatus(status, health) {
  const [tone, title] = subnetVerdict(status);
  document.title = `Weft: ${title}`;
  put("title", html("h1", { class: tone }, title), note(`Weft ${status.release}, ${status.role}, at ${localTime(status.time)}`));
  const { switches, servers, links } = status.fabric ?? {};
  const sizes = Object.entries({ switches, servers, links, "links to look at": linksToLookAt(status).length, findings: health.findings?.length });
  const unstored = status.unstored.map((file) => `cannot write ${file.path}: ${file.cause}`);
  put("figures", figures([...sizes.map(([name, number]) => [name, number === undefined ? "-" : count(number)]), ["routing engine", status.engine ?? "-"]]),
    remarks("bad", status.problems), remarks("warn", unstored));
}

function findingCard(finding) {
  const others = finding.host_count - finding.hosts.length;
  return html("article", {},
    html("header", {}, html("b", {}, finding.kind.replaceAll("_", " ")), finding.since ? html("span", { class: "faint" }, `since ${localTime(finding.since)}`) : null),
    html("p", {}, finding.text),
    note(finding.evidence),
    finding.host_count ? note(`Affects ${finding.hosts.join(", ")}${others > 0 ? ` and ${count(others)} more` : ""}`) : null,
    html("p", {}, html("b", {}, "To do: "), finding.advice),
    html("p", { class: "ends" }, finding.ends.map(placeButton)));
}

function findingList(findings) {
  if (findings.length === 0) return html("p", { class: "good" }, "Nothing is known to be wrong.");
  return [...findings.slice(0, 50).map(findingCard), findings.length > 50 && note(`weft health lists ${count(findings.length - 50)} more.`)];
}

function eventList(events, hasMore) {
  const placesOf = (event) => Object.values(event.fields).filter((field) => field?.guid);
  // A bad port is told of after every poll, which would bury all else.
  const groups = new Map();
  for (const event of [...events].reverse()) {
    const key = event.event === "counters_rose" ? placesOf(event).map(siteOf).join() : event;
    if (groups.has(key)) groups.get(key).earlier++;
    else groups.set(key, { event, earlier: 0 });
  }
  const rows = [...groups.values()].map(({ event, earlier }) =>
    html("tr", { class: event.severity }, html("td", {}, localTime(event.time)), html("td", {}, event.topic),
      html("td", { class: TONES[event.severity] ?? "" }, event.text, earlier ? html("span", { class: "faint" }, `, and ${count(earlier)} more like it`) : null),
      html("td", { class: "ends" }, placesOf(event).map(placeButton))));
  if (rows.length === 0) return note("Nothing has happened in this time.");
  return [html("table", {}, html("tbody", {}, rows)), hasMore && note("For earlier events, press a bar above.")];
}

function topList(ports, by) {
  const read = { traffic: (port) => port.transmit_gbps, errors: (port) => port.errors, wait: (port) => port.wait_per_second }[by];
  const unit = (number) => ({ traffic: " Gb/s", errors: number === 1 ? " error" : " errors", wait: " ticks/s" })[by];
  const rows = ports.map((port) =>
    html("tr", {}, html("td", {}, placeButton(port.port), port.peer ? html("span", { class: "faint" }, ` to ${nameOf(port.peer)}`) : null),
      html("td", { class: "meter" }, html("i", { style: `width: ${(100 * read(port)) / read(ports[0])}%` })), html("td", {}, short(read(port)) + unit(read(port)))));
  return rows.length ? html("table", {}, html("tbody", {}, rows)) : note("No port has counted any in this time.");
}

function changeList(changes) {
  const rows = changes.map((change) =>
    html("tr", {}, html("td", {}, localTime(change.time)),
      html("td", {}, html("span", { class: "faint" }, `${change.kind} `), change.text, change.user ? `, by ${change.user}` : "")));
  return rows.length ? html("table", {}, html("tbody", {}, rows)) : note("Neither the fabric nor the configuration has changed.");
}

/** The map is large, so it is fetched only when the fabric has changed, and its measures after a poll. */
async function showMap(status, measured, range, by) {
  const fabric = [status.fabric, status.faults, status.drains, status.cabling, status.last_up, status.role];
  await ifChanged("fabric", fabric, async () => {
    const { map } = await ask("status", { map: true });
    if (!map?.switches.length) return drawing || put("map", note("No switch has been found yet."));
    if (drawing) return drawing.load(map);
    drawing = new LiveMap(map, (port) => choose({ port: siteOf(port) }));
    put("map", drawing.element);
  });
  if (!drawing) return;
  await ifChanged("measures", measured, async () => {
    const answer = await ask("measures", range);
    drawing.measure(answer.nodes ?? {});
    put("measured", note(answer.error ? "Shaded by routes, since there are no counters" : `${localTime(answer.since)} to ${localTime(answer.until).replace(localTime(answer.since).slice(0, 11), "")}`));
  });
  await ifChanged("drawing", [fabric, measured, by], () => drawing.shadeBy(by));
}

async function showPort(port, range) {
  const step = { "6h": "poll", "1d": "15m", "7d": "15m", "30d": "2h" }[range.since] ?? "poll";
  const answer = port ? await ask("counters", { port, ...range, step }) : { error: "Pick a port in the map, a finding or a list." };
  const link = answer.peer ? [" to ", placeButton(answer.peer), html("span", { class: "faint" }, `, ${answer.gbps} Gb/s`)] : [];
  put("port", answer.port && html("b", {}, nameOf(answer.port)), link);
  if (answer.error) plots.clear(answer.error);
  else plots.show(answer);
}

async function refresh() {
  const { since, until, shade, port } = chosen();
  const by = Object.hasOwn(MEASURES, shade) ? shade : "traffic";
  // Without a range, the map and the top ports are of the last poll.
  const range = { since, until };
  const past = { since: since ?? "1h", until };
  const [status, health, poll] = [await ask("status"), await ask("health"), await ask("top", { limit: "0" })];
  const measured = [until ?? poll.until, range];
  showStatus(status, health);
  await show("findings", health, "findings", findingList);
  put("notes", health.perfmgr === false && note("No counters are read: put perfmgr TRUE in opensm.conf, and reload."));
  await showMap(status, measured, range, by);
  await ifChanged("ranking", [measured, by], async () => {
    const top = await ask("top", { ...range, by, limit: 8 });
    put("top", top.error ? note(top.error) : topList(top.ports, by));
    topPort = top.ports?.[0]?.port;
  });
  const suspect = health.findings?.flatMap((finding) => finding.ends).find((end) => "port" in end) ?? topPort;
  const plotted = port ?? (suspect && siteOf(suspect));
  await ifChanged("plots", [measured, plotted], () => showPort(plotted, past));
  const timeline = await ask("timeline", past);
  put("strip", timeline.error ? [] : timelineStrip(timeline, zoomTo));
  const history = await ask("history", { ...past, limit: 500 });
  await show("events", history, "events", (events) => eventList(events, history.more));
  await show("changes", await ask("diff", { ...past, limit: 50 }), "changes", changeList);
}

// One refresh runs at a time, and a choice made meanwhile gets another at once.
let wake = () => {};
let isDue = false;
function hurry() {
  isDue = true;
  showChoices();
  wake();
}

async function keepFresh() {
  for (hurry(); ; ) {
    isDue = false;
    try {
      if (!document.hidden) await refresh();
      document.body.dataset.state = isDue ? "loading" : "fresh";
    } catch (error) {
      document.body.dataset.state = "stale";
      put("title", html("h1", { class: "bad" }, "The daemon does not answer"), note(`What is shown is old. ${error.message}`));
    }
    if (!isDue) await new Promise((resolve) => setTimeout((wake = resolve), REFRESH_MS));
  }
}

addEventListener("hashchange", hurry);
document.addEventListener("visibilitychange", hurry);
keepFresh();

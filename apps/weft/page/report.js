// The text around the drawing, for `weft status` and `weft plan`.

const answer = JSON.parse(document.getElementById("answer").textContent);
const drawing = answer.map?.switches.length ? new FabricMap(answer.map) : null;
const place = (at) => (at && drawing ? drawing.button(at) : at && nameOf(at));

const hostPorts = (census) => census.hosts - (census.aggregation_nodes ?? 0);

function statusParts() {
  const [tone, title] = subnetVerdict(answer);
  const { switches, servers, links: cables } = answer.fabric ?? {};
  const sizes = Object.entries(answer.fabric ? { switches, servers, "host ports": hostPorts(answer.fabric), links: cables } : {})
    .map(([name, number]) => [name, count(number ?? 0)]);
  const time = (text) => text?.replace(/\.\d+/, "");
  const links = linksToLookAt(answer);
  const lost = [["is lost", answer.lost_switches], ["does not answer", answer.silent_nodes]]
    .flatMap(([state, nodes]) => (nodes ?? []).map((node) => ({ node, state })));
  const maintenance = [["drained", answer.drains], ["disabled", answer.disabled_ports]]
    .flatMap(([state, rows]) => (rows ?? []).map((row) => ({ ...row, state })));
  const engine = (answer.engine ?? "-") + (answer.routes_adopted ? " (routes adopted)" : "");
  return [
    html("h1", { class: tone }, title),
    html("p", { class: "faint" }, `Weft ${answer.release}, sweep ${answer.generation}, ${answer.time.slice(0, 19)}Z`),
    remarks("bad", answer.problems),
    remarks("warn", answer.degradations ?? []),
    figures([["role", answer.role], ...sizes, ["links to look at", count(links.length)], ["engine", engine], ["QoS", answer.qos ? "on" : "off"]]),
    drawing?.element,
    table("Nodes to look at", ["Node", "Fault", "Links", "Since"], lost, ({ node, state }) => [
      place(node), state, node.links, time(node.since),
    ]),
    table("Links to look at", ["Port", "Peer", "State", "Since"], links, (link) => [
      place(link.port), place(link.peer), link.state + (link.narrow ? ", narrow" : "") + (link.slow ? ", slow" : ""), time(link.since),
    ]),
    table("Cabling", ["Kind", "Finding", "What to do"], answer.cabling?.findings ?? [], (each) => [each.kind, each.text, each.advice]),
    table("Maintenance", ["Where", "State", "Owner", "Reason", "Since"], maintenance, (each) => [
      place(each.node ?? each.port), each.state, each.owner, each.reason, time(each.since),
    ]),
    table("Subnet managers", ["Port", "GUID", "Role", "Priority", "Member", "Lag in seconds"], answer.managers, (sm) => [
      place(sm.port), sm.port_guid, sm.lost ? "lost" : sm.role, sm.priority, sm.member, sm.lag_seconds?.toFixed(3),
    ]),
  ];
}

function planFigures() {
  const compared = (member, show) => {
    const values = [answer.before, answer.after].filter(Boolean).map((side) => show(member === "host ports" ? hostPorts(side) : side[member]));
    return [...new Set(values)].join(" \u2192 ") || "-";
  };
  return figures([
    ["engine", compared("engine", String)],
    ...["switches", "host ports", "links"].map((member) => [member, compared(member, count)]),
    ["bisection bandwidth", compared("bandwidth", (share) => `${(100 * share).toFixed(1)}%`)],
    ["routes on the busiest link", compared("worst_link_load", count)],
    ["entries that change", answer.routes ? count(answer.routes.entries) : "-"],
    ["SMPs needed", answer.smps ? count(answer.smps.total) : "-"],
  ]);
}

function planParts() {
  const sl = (value) => (value === null ? "no path" : `SL ${value}`);
  const query = (traits) => Object.entries(traits).map((pair) => pair.join(" ")).join(", ") || "plain";
  const some = (ports) => ports.slice(0, 12).map(nameOf).join(", ") + (ports.length > 12 ? ` and ${count(ports.length - 12)} more` : "");
  return [
    html("h1", { class: answer.safe ? "good" : "bad" }, answer.safe ? "The plan is safe" : "The plan is not safe"),
    remarks("bad", answer.problems),
    remarks("warn", answer.warnings),
    planFigures(),
    drawing?.element,
    table("Configuration", ["Severity", "Where", "Cause"], answer.diagnostics, (each) => [each.severity, `${each.file}:${each.line}`, each.cause]),
    ...answer.credit_loops.map((loop) =>
      table(`Credit loop in the routes of ${loop.engine}`, ["Port", "VL"], loop.cycle, (port) => [place(port), port.vl])),
    table("Cut off", ["Node", "GUID"], [...answer.lost_switches, ...answer.lost_hosts], (at) => [place(at), at.guid]),
    table("Paths that change", ["Query", "Pairs", "Before", "After", "Such as", "Because of"], answer.paths, (path) => [
      query(path.query), count(path.pairs), sl(path.before), sl(path.after), `${nameOf(path.source)} to ${nameOf(path.destination)}`, path.reason,
    ]),
    table("Memberships that change", ["Partition", "P_Key", "Before", "After", "Ports"], answer.memberships, (change) => [
      change.partition, change.pkey, change.before, change.after, some(change.ports),
    ]),
    table("Failed links", ["Port", "Peer"], answer.failed, (link) => [place(link.port), place(link.peer)]),
    table("SMPs needed", ["Attribute", "Sets"], Object.entries(answer.smps?.sets ?? {}), ([name, sets]) => [name, count(sets)]),
  ];
}

document.body.append(html("main", {}, document.body.dataset.command === "plan" ? planParts() : statusParts()));
drawing?.draw();

"use strict";

// Descriptions are anyone's text, so every string becomes a text node and never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child !== null && child !== undefined) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en-US");
const nameOf = (place) => (place.short_name || place.name || place.guid) + ("port" in place ? `/${place.port}` : "");

/** A titled table, or nothing without rows. Long ones grow on request. */
function table(title, headings, items, cellsOf) {
  if (items.length === 0) return null;
  const body = html("tbody");
  const more = html("button", { class: "place" });
  const show = (most) => {
    for (const item of items.slice(body.children.length, most))
      body.append(html("tr", {}, cellsOf(item).map((cell) => html("td", {}, cell ?? "-"))));
    more.textContent = `and ${count(items.length - most)} more`;
    more.hidden = items.length <= most;
  };
  more.onclick = () => show(body.children.length + 1000);
  show(40);
  const head = html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text))));
  return html("section", {}, html("h2", {}, title), html("table", {}, head, body), more);
}

const figures = (pairs) =>
  html("div", { class: "figures" }, pairs.map(([name, value]) => html("div", {}, html("b", {}, value), html("span", {}, name))));

const remarks = (tone, texts) =>
  texts.length ? html("ul", { class: tone }, texts.slice(0, 20).map((text) => html("li", {}, text)), texts.length > 20 ? html("li", {}, `and ${count(texts.length - 20)} more`) : null) : null;

const linksToLookAt = (status) =>
  status.faults.filter((link) => !link.cause && link.state !== "drained" && link.state !== "disabled");

/** The tone and the title for a status. */
const subnetVerdict = (status) =>
  ({
    up: status.degraded ? ["warn", "The subnet is up, and degraded"] : ["good", "The subnet is up"],
    not_up: ["bad", "The subnet is not fully up"],
    not_managed: ["faint", "Another SM manages the subnet"],
  })[status.subnet] ?? ["warn", "The daemon is starting"];


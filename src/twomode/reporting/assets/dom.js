// Elements, links and number formats. Strings become text nodes, so no id or name is ever parsed as markup.

const PALETTE = [
  "#2a78c8", "#e8722a", "#2ca05a", "#d6455d", "#8f63d2", "#c9a100",
  "#17b0c0", "#e377c2", "#9a6a4a", "#8ab52a", "#8fb0f0", "#0b7a75",
];
const OTHER_COLOR = "#9aa1aa";

const getElement = id => document.getElementById(id);

function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const createCard = (tag, title, ...children) =>
  createElement("section", { class: "card" }, createElement(tag, { tabindex: -1 }, title), children);
const createNote = (...children) => createElement("p", { class: "muted" }, children);
const createSmall = (...children) => createElement("small", {}, children);
const createDetails = (summary, ...children) =>
  createElement("details", {}, createElement("summary", {}, summary), children);

// `figures` holds pairs of a name and a value. Entries that are false are omitted.
const createFigures = figures =>
  createElement("dl", { class: "figures" }, figures.filter(Boolean).map(([name, value]) =>
    createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value))));

function createSwatch(color = OTHER_COLOR) {
  const swatch = createElement("span", { class: "swatch" });
  swatch.style.background = color;
  return swatch;
}

const encodeText = text => encodeURIComponent(text.toWellFormed());
const getNodeUrl = (side, node) => `#${encodeText(side.name)}=${encodeText(side.ids[node])}`;
const getViewUrl = (view, argument) => `#/${view}/${encodeText(String(argument))}`;
const createNodeLink = (side, node) => createElement("a", { href: getNodeUrl(side, node) }, side.labels[node]);
const getGroupName = group => (group < 0 ? "No group" : `${group + 1}. ${report.groups.names[group]}`);
const createGroupLink = group => [
  createSwatch(PALETTE[group]),
  group < 0 ? getGroupName(group) : createElement("a", { href: getViewUrl("group", group + 1) }, getGroupName(group)),
];

const numberFormat = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision",
});
const percentFormat = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const formatNumber = value => numberFormat.format(value);
const formatPercent = value => percentFormat.format(value);
const formatRatio = value => `${formatNumber(value)}×`;

// Show the view that the URL names: `#SIDE=ID`, `#/map/SIDE`, `#/group/NUMBER`, `#/search/TEXT`, or the overview.

const reportTitle = document.title;
const initialSide = report.sides[report.initialSide];
let measureIndex = 0, mapState, renderedHash;

const mapPanel = new MapPanel((side, node) => navigate(getNodeUrl(side, node), true));

function decodeText(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a literal percent sign
  }
}

function changeMeasure(index) {
  measureIndex = index;
  mapPanel.show({ ...mapState, measureIndex }, true);
}

const createMissingView = message => ({
  title: "Not found",
  content: createCard("h2", "Not in this report", createElement("p", { role: "alert" }, message),
    createNote("The link may come from a report on other data. Try the search box.")),
});

function resolveNodeView(sideName, id) {
  const side = sides.find(side => side.name === sideName), node = side ? findNode(side, id) : -1;
  if (node < 0) return createMissingView(`This report has no ${sideName} with the id “${id}”.`);
  side.selectedNode = node;
  return { title: side.labels[node], content: createNodeView(side, node, measureIndex, changeMeasure), map: { side, node } };
}

function resolveView(hash) {
  if (hash.length <= 1) return { content: createOverview() };
  const [, sideName, id] = /^#([^=]*)=(.*)$/s.exec(hash)?.map(decodeText) ?? [];
  if (id !== undefined) return resolveNodeView(sideName, id);
  const [, view, argument] = /^#\/(\w+)\/(.*)$/s.exec(hash)?.map(decodeText) ?? [];
  const side = sides.find(side => side.name === argument), group = Number(argument) - 1;
  if (view === "search") return { title: `Search for ${argument}`, content: createSearchView(argument) };
  if (view === "map" && side) return { title: `Map of ${side.name}`, content: createTopCard(side, 20), map: { side } };
  if (view === "group" && group in report.groups.names) {
    return { title: `Group ${argument}`, content: createGroupView(group), map: { side: initialSide, group } };
  }
  return createMissingView(`This report has nothing at “${decodeText(hash)}”.`);
}

function renderNavigation() {
  const createLink = (href, text, isCurrent) => createElement("a", { href, ...(isCurrent && { "aria-current": "page" }) }, text);
  const createSideLink = side => {
    const isCurrent = mapState?.side === side && mapState.group === undefined;
    const resumesNode = !isCurrent && side.selectedNode !== undefined;
    return createLink(resumesNode ? getNodeUrl(side, side.selectedNode) : getViewUrl("map", side.name), `Explore ${side.name}`, isCurrent);
  };
  getElement("navigation").replaceChildren(createLink("#", "Overview", !location.hash),
    ...[initialSide, initialSide.other].filter(side => side.ids).map(createSideLink));
}

function renderView(isFromMap) {
  const isInitial = renderedHash === undefined, { title, content, map } = resolveView((renderedHash = location.hash));
  document.title = title ? `${title} · ${reportTitle}` : reportTitle;
  getElement("content").replaceChildren(...[content].flat(Infinity).filter(Boolean));
  mapState = map;
  getElement("map").hidden = !map;
  if (map) mapPanel.show({ ...map, measureIndex }, isFromMap);
  renderNavigation();
  if (isInitial) return;
  scrollTo(0, 0);
  if (!isFromMap) document.querySelector("#content h2").focus({ preventScroll: true });
}

function navigate(hash, isFromMap = false) {
  location.hash = hash;
  renderView(isFromMap);
}

getElement("privacy").textContent = left.ids
  ? `This file names each ${left.name} and its history, so share it as you would the data.`
  : `This file names no ${left.name}.`;
addEventListener("hashchange", () => location.hash !== renderedHash && renderView(false));
initializeSearch(navigate);
renderView(false);
// The caches fill after the first frame, one in each task, so that the first search and the first map are fast.
for (const fillCache of [getSearchTexts, getGeometry, getColoring]) sides.forEach(side => setTimeout(fillCache, 100, side));

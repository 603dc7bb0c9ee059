// The map panel: the scene of a whole side or of one node's neighborhood, with its key and tooltip.

const POSITION_SCALE = 2 ** 15 - 1, MAX_LABEL_LENGTH = 28;
const MAX_FULLY_LABELED_COUNT = 40, HUB_LABEL_COUNT = 6;

function getSimilarNodes(side, node, measureIndex) {
  const matrix = side.similar[measureIndex];
  return getEntries(matrix, node).map(entry => matrix.indices[entry]);
}

function getGeometry(side) {
  const radius = Math.min(Math.max(77 / Math.sqrt(side.mapCount), 0.5), 4.2);
  const hubRadius = side.mapCount > MAX_CIRCLE_COUNT ? 2 : 4;
  return (side.geometry ??= {
    nodes: makeRange(0, side.mapCount),
    x: new Float32Array(side.x).map(x => x / POSITION_SCALE),
    y: new Float32Array(side.y).map(y => y / POSITION_SCALE),
    radii: new Float32Array(side.degrees).map(degree => radius + hubRadius * Math.sqrt(degree / (side.maxDegree || 1))),
  });
}

const getColoring = side => ((side.colorings ??= [])[side.colorOption] ??= buildColoring(side, side.colorOption));

// A layout has the `nodes` to draw, and the fields of a scene that do not depend on the colors.
function buildSideLayout({ side, node, measureIndex }) {
  const { nodes } = getGeometry(side), isMapped = node >= 0 && node < side.mapCount;
  const similar = isMapped ? getSimilarNodes(side, node, measureIndex).filter(other => other < side.mapCount) : [];
  const hubs = nodes.length <= MAX_FULLY_LABELED_COUNT ? nodes : nodes.slice(0, HUB_LABEL_COUNT);
  return {
    ...getGeometry(side),
    links: similar.map(other => [node, other]),
    labeled: isMapped ? [node, ...similar] : hubs,
    selected: isMapped ? node : -1,
    note: `Each dot is one of ${side.mapCount < side.count ? `the ${formatNumber(side.mapCount)} most active of ` : "the "}
      ${formatNumber(side.count)} ${side.name}, and larger dots are more active. Dots are close if they share a group and have similar links.`,
  };
}

function buildFocusLayout({ side, node, measureIndex }) {
  const similar = getSimilarNodes(side, node, measureIndex), nodes = [node, ...similar];
  const getCoordinates = project => nodes.map((_, rank) =>
    rank && (0.5 + (0.5 * rank) / similar.length) * project((2 * Math.PI * (rank - 1)) / similar.length));
  return {
    nodes,
    x: getCoordinates(Math.sin),
    y: getCoordinates(angle => -Math.cos(angle)),
    radii: nodes.map((_, rank) => (rank ? 7 : 10)),
    links: nodes.flatMap((source, point) => getSimilarNodes(side, source, measureIndex)
      .map(target => [point, nodes.indexOf(target)]).filter(([, other]) => other >= 0)),
    labeled: makeRange(0, nodes.length),
    selected: 0,
    note: `The most similar by ${report.measures[measureIndex].name} are nearest to the center, clockwise from the top.
      A line joins two if one is among the other's most similar.`,
  };
}

class MapPanel {
  #modeSelect = getElement("map-mode");
  #colorSelect = getElement("map-color");
  #state = {}; #nodes = [];

  constructor(onSelect) {
    this.plot = new ScatterPlot(getElement("canvas"), {
      onHover: (point, x, y) => this.#showTooltip(point, x, y),
      onSelect: point => onSelect(this.#state.side, this.#nodes[point]),
    });
    this.#modeSelect.onchange = () => (this.plot.resetView(), this.#render());
    this.#colorSelect.onchange = () => {
      this.#state.side.colorOption = this.#colorSelect.selectedIndex;
      this.#render();
    };
    getElement("zoom-in").onclick = () => this.plot.zoomBy(1.5);
    getElement("zoom-out").onclick = () => this.plot.zoomBy(1 / 1.5);
    getElement("zoom-reset").onclick = () => this.plot.resetView();
  }

  // `state` has the `side` and `measureIndex`, and may have a selected `node` or a highlighted `group`.
  // With `keepsView`, as after a click on the map, the mode and zoom stay.
  show(state, keepsView) {
    const { side, node } = (this.#state = state), canFocus = node >= 0 && node < side.detailCount;
    this.#modeSelect.options[1].disabled = !canFocus;
    if (!keepsView || !canFocus) this.#modeSelect.value = canFocus ? "focus" : "all";
    if (!keepsView) this.plot.resetView();
    const names = ["Group", ...side.attributes.map(attribute => attribute.name), "Nothing"];
    this.#colorSelect.replaceChildren(...names.map(name => createElement("option", {}, name)));
    this.#colorSelect.selectedIndex = side.colorOption;
    getElement("map").classList.toggle("leading", node === undefined && state.group === undefined);
    this.#showTooltip(-1);
    this.#render();
  }

  #render() {
    const { side, node, group } = this.#state, isFocus = this.#modeSelect.value === "focus";
    const layout = (isFocus ? buildFocusLayout : buildSideLayout)(this.#state);
    const { entries, codes } = getColoring(side);
    const layers = entries.map(entry => ({ ...entry, opacity: isFocus ? 1 : 0.8, points: [] }));
    const dimmed = { color: OTHER_COLOR, opacity: 0.18, points: [] };
    const isHighlighted = member => group === undefined || side.groups[member] === group;
    (this.#nodes = layout.nodes).forEach((member, point) => (isHighlighted(member) ? layers[codes[member]] : dimmed).points.push(point));
    const shortenLabel = text => (text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH - 10)}…${text.slice(-9)}` : text);
    const labeled = group === undefined ? layout.labeled : layout.nodes.filter(isHighlighted).slice(0, HUB_LABEL_COUNT);
    const labels = labeled.map(point => [point, shortenLabel(side.labels[layout.nodes[point]])]);
    this.plot.setScene({ ...layout, labels, layers: [dimmed, ...layers.toReversed()] });
    getElement("map-title").textContent = isFocus ? `Around ${side.labels[node]}` : `Map of ${side.name}`;
    getElement("map-note").textContent = layout.note;
    getElement("legend").replaceChildren(...layers.filter(layer => layer.points.length).map(({ label, color }) =>
      createElement("li", { title: label }, createSwatch(color), label)));
  }

  #showTooltip(point, x, y) {
    const tooltip = getElement("tooltip"), { side } = this.#state, node = this.#nodes[point];
    if ((tooltip.hidden = point < 0)) return;
    const attribute = side.attributes[side.colorOption - 1], width = this.plot.canvas.clientWidth;
    tooltip.replaceChildren(createElement("div", {}, createElement("strong", {}, side.labels[node]),
      createSmall(`${formatNumber(side.degrees[node])} ${side.other.name}`,
        report.weightName && ` · ${formatNumber(side.weights[node])} ${report.weightName}`),
      attribute && createSmall(`${attribute.name}: ${getAttribute(attribute, node)}`),
      createSmall(`Group: ${getGroupName(side.groups[node])}`)));
    const isLeftHalf = x < width / 2;
    Object.assign(tooltip.style, { top: `${y + 14}px`, left: isLeftHalf ? `${x}px` : "", right: isLeftHalf ? "" : `${width - x}px` });
  }
}

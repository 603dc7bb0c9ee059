// The view of one node: its facts, similar nodes, recommendations and history.

const NAMED_CONTRIBUTOR_COUNT = 2;

function describeContributions(side, node, target, measure, contributions) {
  const prefix = hasWholeHistory(side, node) && hasWholeHistory(side, target) ? "" : "At least ";
  const count = `${prefix}${formatNumber(contributions.length)} shared`;
  const top = contributions.slice(0, NAMED_CONTRIBUTOR_COUNT), names = top.map(row => side.other.labels[row.node]);
  if (!top.length) return "Their shared links are not in this file";
  if (!measure.summand || prefix || top.length === contributions.length) {
    return `${count}${top.length < contributions.length ? ", such as" : ":"} ${names.join(" and ")}`;
  }
  const share = top.reduce((sum, row) => sum + row.share, 0);
  return `${count}; ${formatPercent(share)} of the score comes from ${names.join(" and ")}`;
}

function createContributionDetails(side, node, row) {
  const details = createDetails(row.reason);
  const getWeightColumn = (owner, key) =>
    report.weightName && makeNumberColumn(`${report.weightName} of ${side.labels[owner]}`, entry => entry[key]);
  details.addEventListener("toggle", () => details.append(
    createTable(`Shared by ${side.labels[node]} and ${side.labels[row.node]}`, [
      getNodeColumns(side.other, entry => entry.node),
      getWeightColumn(node, "w_u"),
      getWeightColumn(row.node, "w_v"),
      makeNumberColumn("Share of the score", entry => entry.share, formatPercent),
    ], row.contributions)), { once: true });
  return details;
}

function createSimilarList(side, node, measureIndex) {
  const measure = report.measures[measureIndex], matrix = side.similar[measureIndex];
  const rows = getEntries(matrix, node).map(entry => {
    const row = { node: matrix.indices[entry], score: Number(matrix.values[entry].toPrecision(4)) };
    if (!side.edges) return row;
    const contributions = computeContributions(side, node, row.node, measure);
    return { ...row, contributions, reason: describeContributions(side, node, row.node, measure, contributions) };
  });
  const [link, name] = getNodeColumns(side, row => row.node);
  return [
    createTable(`Similar to ${side.labels[node]} by ${measure.name}`, [
      { ...link, render: row => [link.render(row), row.reason && createContributionDetails(side, node, row)] },
      name,
      makeNumberColumn("Score", row => row.score),
      side.edges && { title: "Reason", getValue: row => row.reason, only: "export" },
    ], rows, report.listLength),
    createDetails("How the score is computed", createElement("code", {}, `${measure.name} = ${measure.formula}`),
      createNote(`u is this ${side.name}, v the other, and z a ${side.other.name} that they share.
        deg is a node's number of links, and w is the weight of a link.`)),
  ];
}

function createSimilarCard(side, node, measureIndex, onMeasureChange) {
  const list = createElement("div", { id: "similar" }, createSimilarList(side, node, measureIndex));
  const select = createElement("select", { id: "measure" }, report.measures.map(measure =>
    createElement("option", {}, measure.meaning ? `${measure.meaning} (${measure.name})` : measure.name)));
  select.selectedIndex = measureIndex;
  select.onchange = () => {
    list.replaceChildren(...createSimilarList(side, node, select.selectedIndex));
    onMeasureChange(select.selectedIndex);
  };
  return createCard("h3", `Similar ${side.name}`,
    createElement("div", { class: "toolbar" }, createElement("label", {}, "Compare by ", select)), list);
}

function describeRecommendation(side, node, entry) {
  const { because, reasons, sharedCounts } = side.recommendations;
  if (side === right) {
    return `${formatNumber(sharedCounts[entry])} of its ${formatNumber(side.degrees[node])} ${left.name} also have this`;
  }
  return because[entry] >= 0 ? `because of ${right.labels[because[entry]]}` : getAttribute(reasons, entry);
}

function createRecommendationCard(side, node) {
  const { indices, values } = side.recommendations, [link, name] = getNodeColumns(right, entry => indices[entry]);
  const getReason = entry => describeRecommendation(side, node, entry);
  return createCard("h3", side === left ? `Recommended ${right.name}` : "Recommended with it",
    createElement("div", { id: "recommended" }, createTable(`Recommended for ${side.labels[node]}`, [
      { ...link, render: entry => [link.render(entry), createSmall(getReason(entry))] },
      name,
      { title: "Score", getValue: entry => Number(values[entry].toPrecision(4)), only: "export" },
      { title: "Reason", getValue: getReason, only: "export" },
    ], getEntries(side.recommendations, node), report.listLength)),
    side === left && createDetails("How they are chosen", createNote(`The model is: ${report.recommender}.
      A reason names what contributes most to the score. The scores are in the download.`)));
}

function createHistoryCard(side, node) {
  const { indices, values } = side.edges;
  const entries = getEntries(side.edges, node).sort((a, b) => values[b] - values[a]);
  return createCard("h3", `History: every linked ${side.other.name}`,
    !hasWholeHistory(side, node) &&
      createNote(`This file holds ${formatNumber(entries.length)} of its ${formatNumber(side.edgeCounts[node])} links.`),
    createElement("div", { id: "history" }, createTable(`History of ${side.labels[node]}`, [
      getNodeColumns(side.other, entry => indices[entry]),
      report.weightName && makeNumberColumn(report.weightName, entry => values[entry]),
    ], entries)));
}

function createNodeView(side, node, measureIndex, onMeasureChange) {
  const hasDetails = node < side.detailCount;
  const facts = [[side.name, side.ids[node]], ...side.attributes.map(attribute => [attribute.name, getAttribute(attribute, node)])];
  return [
    createCard("h2", side.labels[node],
      createNote(facts.filter(([, value]) => value).map(pair => pair.join(": ")).join(" · ")),
      createFigures([
        [`${side.other.name} count`, formatNumber(side.degrees[node])],
        report.weightName && [`Total ${report.weightName}`, formatNumber(side.weights[node])],
      ]),
      createElement("p", { id: "node-group" }, "Group: ", createGroupLink(side.groups[node])),
      !hasDetails && createNote(`This file has similar nodes and recommendations only for the
        ${formatNumber(side.detailCount)} most active ${side.name}.`)),
    hasDetails && [createSimilarCard(side, node, measureIndex, onMeasureChange), createRecommendationCard(side, node)],
    side.edges && createHistoryCard(side, node),
  ];
}

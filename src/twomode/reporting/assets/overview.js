// The views of the whole graph: the summary, one group, and the list beside the map.

const BASELINE_NAMES = { popular: "The most popular items", "recent popular": "The items popular recently" };

function createSummaryCard() {
  const limits = sides.filter(side => side.detailCount < side.count).map(side =>
    `the ${formatNumber(side.detailCount)} most active of ${formatNumber(side.count)} ${side.name}`);
  const describeDegrees = side => createNote(`The median ${side.name} is linked to ${formatNumber(side.medianDegree)}
    ${side.other.name}, and the most active to ${formatNumber(side.maxDegree)}.`);
  return createCard("h2", "What is in this data?",
    createFigures([
      ...report.sides.map(side => [side.name, formatNumber(side.count)]),
      ["Linked pairs", formatNumber(report.edgeCount)],
      report.weightName && [`Total ${report.weightName}`, formatNumber(report.totalWeight)],
      report.period && ["Period", report.period.join(" to ")],
    ]),
    createElement("p", { id: "account" }, report.account),
    limits.length && createElement("p", { id: "limit" },
      `Similar nodes and recommendations are included for ${limits.join(" and ")}. The totals and groups cover all.`),
    createDetails("Terms and distribution", report.sides.map(describeDegrees),
      createNote(`Each ${left.name} and each ${right.name} is a node, and a linked pair is an edge. A node's degree is
        its number of edges with a positive weight; the tables call it a count. The most active node has the highest degree.`)));
}

const createTopCard = (side, rowCount) => createCard("h2", `Most active ${side.name}`,
  createNodeTable(`Most active ${side.name}`, side, makeRange(0, side.mapCount), rowCount));

const getShareTitle = () => `Share of ${report.weightName ?? "links"}`;

function createGroupsCard() {
  const { names, shares, modularity } = report.groups;
  return createCard("h2", "Which groups are there?",
    createNote(`A group holds ${left.name} and ${right.name} that are linked mostly to one another.
      It is named after its most distinctive members.`),
    createTable("Groups", [
      { title: "Group", getValue: getGroupName, render: createGroupLink },
      report.sides.map(side => makeNumberColumn(side.name, group => side.groupSizes[group])),
      makeNumberColumn(getShareTitle(), group => shares[group], formatPercent),
    ], makeRange(0, names.length), PALETTE.length),
    createDetails("How the groups were found", createNote(`The Leiden algorithm maximizes Barber's modularity over all
      nodes. Here it is ${formatNumber(modularity)}, out of at most 1. Even random data yields some groups.
      A node without a positive edge has no group.`)));
}

function createRulesCard({ rows, minCount }) {
  return createCard("h2", "What goes together?",
    createNote(`The strongest “bought together” rules: a ${left.name} with the first ${right.name} tends to have the second.`),
    createTable("Rules", [
      getNodeColumns(right, row => row.antecedent, "With"),
      getNodeColumns(right, row => row.consequent, "Also"),
      { ...makeNumberColumn(`${left.name} with both`, row => row.count), only: "export" },
      {
        ...makeNumberColumn("How often", row => row.confidence, formatPercent),
        render: row => [formatPercent(row.confidence), createSmall(`${formatNumber(row.count)} of ${formatNumber(right.degrees[row.antecedent])}`)],
      },
      makeNumberColumn("Against chance", row => row.lift, formatRatio),
    ], rows),
    createDetails("How the rules were chosen", createNote(`“How often” is the confidence, and “against chance” is the
      lift, by which the rules are sorted. Each rule holds for at least ${formatNumber(minCount)} ${left.name}.
      A pair is listed once, in its more confident direction.`)));
}

function createEvaluationCard({ rows, summary }) {
  const title = "How good are the recommendations?";
  if (!rows.length) return createCard("h2", title, createNote(`They could not be tested. ${summary}`));
  return createCard("h2", title,
    createNote(`Each method saw only the earlier rows, and suggested ${report.listLength} new ${right.name} to each of
      ${formatNumber(rows[0].user_count)} returning ${left.name}. A guess is right if it occurs in the later rows.`),
    createTable("Evaluation", [
      { title: "Method", getValue: row => BASELINE_NAMES[row.method] ?? "The recommender of this report" },
      makeNumberColumn("Right guesses", row => row.precision, formatPercent),
      makeNumberColumn("Later links found", row => row.recall, formatPercent),
      { title: "95% interval", format: String, getValue: row => `${formatPercent(row.recall_low)} to ${formatPercent(row.recall_high)}` },
    ], rows),
    createDetails("What was compared", createNote(`${summary} The recommender (${report.recommender}) was fitted again
      on the earlier rows, without business rules. The columns are precision, recall, and the confidence interval of recall.`)));
}

const createOverview = () => [
  createSummaryCard(),
  createElement("div", { class: sides.length > 1 ? "columns" : "" }, sides.map(side => createTopCard(side, 5))),
  createGroupsCard(),
  report.evaluation && createEvaluationCard(report.evaluation),
  report.rules && createRulesCard(report.rules),
];

function createGroupView(group) {
  const name = `Group ${group + 1}`, side = report.sides[report.groups.profileSide];
  const createMembersCard = side => {
    const members = makeRange(0, side.ids.length).filter(node => side.groups[node] === group);
    return createCard("h3", `Members: ${side.name}`,
      members.length < side.groupSizes[group] && createNote("This file holds only the most active members."),
      createNodeTable(`${name} ${side.name}`, side, members));
  };
  return [
    createCard("h2", `Group ${getGroupName(group)}`, createFigures([
      ...report.sides.map(side => [side.name, formatNumber(side.groupSizes[group])]),
      [getShareTitle(), formatPercent(report.groups.shares[group])],
    ])),
    createCard("h3", "What sets it apart", createTable(`${name} distinctive ${side.name}`, [
      getNodeColumns(side, row => row.node),
      makeNumberColumn(`Share of its ${side.other.name}`, row => row.reach, formatPercent),
      makeNumberColumn("Against everyone", row => row.lift, formatRatio),
    ], report.groups.profiles.filter(row => row.group === group))),
    sides.map(createMembersCard),
  ];
}

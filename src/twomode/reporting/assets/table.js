// Tables that page through their rows, and that download or copy all of them.
//
// A column has a `title` and `getValue(row)`, which is what is exported. `render(row)` or `format(value)` gives
// the cell on the page, and `only` restricts the column to "page" or "export".

const PAGE_ROW_COUNT = 300;
const FRAME_ROW_COUNT = 60; // more rows are added in later frames, so that the page stays responsive

function quoteCell(value) {
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(12)));
  // A spreadsheet evaluates a cell that starts like a formula, even if it is quoted.
  const text = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

function serializeTable(columns, rows, separator) {
  const exported = columns.filter(column => column.only !== "page");
  const lines = [exported.map(column => column.title), ...rows.map(row => exported.map(column => column.getValue(row)))];
  return lines.map(cells => `${cells.map(quoteCell).join(separator)}\r\n`).join("");
}

function downloadText(name, text) {
  // The byte order mark makes Excel read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  createElement("a", { href, download: `${name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 100)}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function createTable(name, allColumns, rows, initialRowCount = 10) {
  if (!rows.length) return createNote("None.");
  const columns = allColumns.flat().filter(Boolean), visible = columns.filter(column => column.only !== "export");
  const getCellAttributes = column => (column.format ? { class: "number" } : {});
  const createCell = (column, row) => createElement("td", getCellAttributes(column),
    column.render ? column.render(row) : (column.format ?? String)(column.getValue(row)));
  const body = createElement("tbody"), status = createElement("span", { class: "muted", "aria-live": "polite" });
  const moreButton = createElement("button", { onclick: () => appendRows(PAGE_ROW_COUNT) });

  function appendRows(count) {
    const added = rows.slice(body.rows.length, body.rows.length + Math.min(count, FRAME_ROW_COUNT));
    if (added.length === FRAME_ROW_COUNT) requestAnimationFrame(() => setTimeout(appendRows, 0, count - added.length));
    body.append(...added.map(row => createElement("tr", {}, visible.map(column => createCell(column, row)))));
    const remainingCount = rows.length - body.rows.length;
    status.textContent = `${formatNumber(body.rows.length)} of ${formatNumber(rows.length)}`;
    moreButton.textContent = remainingCount > PAGE_ROW_COUNT ? `Show ${PAGE_ROW_COUNT} more` : "Show all";
    if (!remainingCount && document.activeElement === moreButton) moreButton.nextSibling.focus({ preventScroll: true });
    moreButton.hidden = !remainingCount;
  }

  const copyRows = () => navigator.clipboard.writeText(serializeTable(columns, rows, "\t")).then(
    () => (status.textContent = `Copied all ${formatNumber(rows.length)}`),
    () => (status.textContent = "The browser refused to copy. Use Download."),
  );
  const downloadRows = () => downloadText(name, serializeTable(columns, rows, ","));
  appendRows(initialRowCount);
  const headings = visible.map(column => createElement("th", { scope: "col", ...getCellAttributes(column) }, column.title));
  return createElement("div", { class: "list" },
    createElement("table", { "aria-label": name }, createElement("thead", {}, createElement("tr", {}, headings)), body),
    createElement("div", { class: "toolbar" }, status, moreButton,
      createElement("button", { onclick: downloadRows, "aria-label": `Download ${name}` }, "Download"),
      createElement("button", { onclick: copyRows, "aria-label": `Copy ${name}` }, "Copy")));
}

// A link on the page; an id and a name in an export.
const getNodeColumns = (side, getNode = row => row, title = side.name) => [
  { title, getValue: row => side.ids[getNode(row)], render: row => createNodeLink(side, getNode(row)) },
  side.names && { title: `${title} name`, getValue: row => side.names[getNode(row)], only: "export" },
];

const makeNumberColumn = (title, getValue, format = formatNumber) => ({ title, getValue, format });

const createNodeTable = (name, side, nodes, initialRowCount) => createTable(name, [
  getNodeColumns(side),
  makeNumberColumn(`${side.other.name} count`, node => side.degrees[node]),
  report.weightName && makeNumberColumn(report.weightName, node => side.weights[node]),
  { title: "Group", getValue: node => getGroupName(side.groups[node]), only: "export" },
  side.attributes.map(attribute => ({ title: attribute.name, getValue: node => getAttribute(attribute, node), only: "export" })),
], nodes, initialRowCount);

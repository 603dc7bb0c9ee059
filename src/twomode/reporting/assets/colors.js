// Color the nodes of a side by group or attribute. A coloring has `entries` for the key, each with a
// label and a color, and `codes`, the entry of each node.

const SEQUENTIAL_PALETTE = ["#e6c229", "#5ec962", "#21a0a0", "#3f6fc0", "#8a3fb0"];

// The first categories get the palette's colors, and the others share the last entry.
function colorCategories(labels, nodeCodes, palette = PALETTE) {
  const entries = labels.slice(0, palette.length).map((label, index) => ({ label, color: palette[index] }));
  const codes = new Int32Array(nodeCodes).map(code => (code >= 0 && code < entries.length ? code : entries.length));
  return { entries: [...entries, { label: "Other or none", color: OTHER_COLOR }], codes };
}

function colorQuantiles({ values, codes }) {
  const parsed = values.map(value => (value ? Number(value) : NaN)), numbers = Float64Array.from(codes, code => parsed[code]);
  const sorted = numbers.filter(Number.isFinite).sort(), binCount = SEQUENTIAL_PALETTE.length;
  const starts = [...new Set(makeRange(0, binCount).map(bin => sorted[Math.floor((bin * sorted.length) / binCount)]))];
  const labels = starts.map((start, bin) =>
    `${start} to ${bin + 1 < starts.length ? `under ${starts[bin + 1]}` : sorted.at(-1)}`);
  return colorCategories(labels, numbers.map(number => starts.findLastIndex(start => start <= number)), SEQUENTIAL_PALETTE);
}

// `option` is 0 for the group, then one for each attribute, and then one for a single color.
function buildColoring(side, option) {
  if (option === 0) return colorCategories(report.groups.names.slice(0, PALETTE.length).map((_, group) => getGroupName(group)), side.groups);
  const attribute = side.attributes[option - 1];
  if (!attribute) return colorCategories([side.name], new Uint8Array(side.ids.length));
  if (attribute.isNumeric && attribute.values.length > PALETTE.length) return colorQuantiles(attribute);
  // The most frequent values are first. Sorting them keeps their colors when their counts change.
  const labels = attribute.values.slice(0, PALETTE.length).sort(new Intl.Collator("en", { numeric: true }).compare);
  return colorCategories(labels, new Int32Array(attribute.codes).map(code => labels.indexOf(attribute.values[code])));
}

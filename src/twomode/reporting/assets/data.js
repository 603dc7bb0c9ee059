// Decode the payload that payload.py wrote, and index its nodes and edges.

const ARRAY_TYPES = {
  uint8: Uint8Array, uint16: Uint16Array, int16: Int16Array, int8: Int8Array,
  uint32: Uint32Array, int32: Int32Array, float32: Float32Array, float64: Float64Array,
};

async function decodePayload(text) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  const buffer = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  const start = 8 + new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 8, start - 8));
  const reviveArray = (_, value) =>
    value?.dtype ? new ARRAY_TYPES[value.dtype](buffer, start + value.offset, value.length) : value;
  return JSON.parse(header, reviveArray);
}

function makeRange(start, stop) {
  const range = [];
  for (let index = start; index < stop; index++) range.push(index);
  return range;
}

// The positions in `matrix.indices` of one row. A row past the end is empty.
const getEntries = (matrix, row) => makeRange(matrix.indptr[row] ?? 0, matrix.indptr[row + 1] ?? 0);

function transposeMatrix({ indptr, indices, values }, columnCount) {
  const result = {
    indptr: new Uint32Array(columnCount + 1),
    indices: new Uint32Array(indices.length),
    values: new values.constructor(indices.length),
  };
  for (let entry = 0; entry < indices.length; entry++) result.indptr[indices[entry] + 1]++;
  for (let column = 0; column < columnCount; column++) result.indptr[column + 1] += result.indptr[column];
  const cursors = result.indptr.slice();
  for (let row = 0; row + 1 < indptr.length; row++) {
    for (let entry = indptr[row]; entry < indptr[row + 1]; entry++) {
      const target = cursors[indices[entry]]++;
      result.indices[target] = row;
      result.values[target] = values[entry];
    }
  }
  return result;
}

function indexSide(side) {
  // A column of whole numbers with gaps is often exported as 17850.0.
  side.shortIds = side.ids.every(id => /^\d+\.0$/.test(id)) ? side.ids.map(id => id.slice(0, -2)) : side.ids;
  const names = side.names ?? side.shortIds, counts = new Map();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  side.labels = names.map((name, index) => {
    if (counts.get(name) > 1) return `${name} (${side.shortIds[index]})`;
    return /^\d+$/.test(name) ? `${side.name} ${name}` : name;
  });
}

function findNode(side, id) {
  const index = side.ids.indexOf(id);
  return index >= 0 ? index : side.shortIds.indexOf(id);
}

const getAttribute = (attribute, node) => attribute.values[attribute.codes[node]] ?? "";

const report = await decodePayload(document.getElementById("payload").textContent);
const [left, right] = report.sides;
const sides = report.sides.filter(side => side.ids); // a report of items only has no left nodes
[left.other, right.other] = [right, left];
sides.forEach(indexSide);
if (report.edges) [left.edges, right.edges] = [report.edges, transposeMatrix(report.edges, right.ids.length)];

const hasWholeHistory = (side, node) => getEntries(side.edges, node).length === side.edgeCounts[node];

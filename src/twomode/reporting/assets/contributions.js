// The neighbors that two nodes share, and the share of a measure's first sum that each contributes.

// The operations of formula/expression.py.
const OPERATIONS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b, "**": Math.pow, neg: a => -a,
  min: Math.min, max: Math.max, abs: Math.abs, sqrt: Math.sqrt, log: Math.log, log1p: Math.log1p, exp: Math.exp,
};

function compileExpression({ op, args, value }) {
  if (op === "number") return () => value;
  if (op === "name") return variables => variables[value];
  const operands = args.map(compileExpression);
  return variables => OPERATIONS[op](...operands.map(operand => operand(variables)));
}

// The largest contribution comes first. Without a sum, all are equal, and the rarest neighbor comes first.
function computeContributions(side, node, target, { summand, isSigned }) {
  const { indices, values } = side.edges, other = side.other;
  const getUsedEntries = row => getEntries(side.edges, row).filter(entry => isSigned || values[entry] > 0);
  const sourceWeights = new Map(getUsedEntries(node).map(entry => [indices[entry], values[entry]]));
  const [degrees, strengths] = isSigned ? [other.edgeCounts, other.weights] : [other.degrees, other.positiveWeights];
  const evaluateSummand = summand ? compileExpression(summand) : () => 1;
  const rows = getUsedEntries(target).filter(entry => sourceWeights.has(indices[entry])).map(entry => {
    const z = indices[entry];
    const row = { node: z, w_u: sourceWeights.get(z), w_v: values[entry], deg_z: degrees[z], strength_z: strengths[z] };
    row.term = evaluateSummand(row);
    return row;
  });
  const total = rows.reduce((sum, row) => sum + row.term, 0);
  for (const row of rows) row.share = total ? row.term / total : 0;
  return rows.sort((a, b) => Math.abs(b.term) - Math.abs(a.term) || a.deg_z - b.deg_z);
}

"""A projection by the definition: every pair, with Python's own arithmetic."""

import math
import re


def naive(matrix, text, params=None, self_loops=False):
    """{(u, v): (value, shared)} for the rows of a dense matrix."""
    rows = [{z: float(w) for z, w in enumerate(row) if w} for row in matrix]
    columns = [[float(w) for w in column if w] for column in matrix.T]
    code = compile(re.sub(r"\bsum\(", "over(lambda w_u, w_v, deg_z, strength_z: ", text), "formula", "eval")
    result = {}
    for u, of_u in enumerate(rows):
        for v, of_v in enumerate(rows):
            common = sorted(of_u.keys() & of_v.keys())
            if not common or (u == v and not self_loops):
                continue
            paths = [(of_u[z], of_v[z], len(columns[z]), sum(columns[z])) for z in common]
            names = {
                "shared": len(common),
                "n_nodes": sum(map(bool, rows)),
                "n_other": sum(map(bool, columns)),
                "over": lambda term, paths=paths: sum(term(*path) for path in paths),
                **{name: getattr(math, name) for name in ("sqrt", "log", "log1p", "exp")},
                **(params or {}),
            }
            for end, own in (("u", of_u), ("v", of_v)):
                names[f"deg_{end}"], names[f"strength_{end}"] = len(own), sum(own.values())
                names[f"norm_{end}"] = math.hypot(*own.values())
            result[u, v] = eval(code, names), len(common)
    return result

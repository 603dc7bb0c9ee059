"""Convert a table to edges, whatever format it was read from.

1. A layout (`edge_table`, `matrix` or `lists`) converts each source to `RawEdges`.
2. `explode` splits list cells, and `orientation` orients an undirected edge list.
3. `EncodedEdges` concatenates the sources, encodes the ids as indices, and drops invalid rows.
"""

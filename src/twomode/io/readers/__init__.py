"""One module for each input format. A reader returns a `Table` or `RawEdges`, and is listed in `registry`."""

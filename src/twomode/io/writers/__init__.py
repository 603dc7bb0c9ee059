"""One module for each output format, listed in `registry`, and the formatting that they share."""

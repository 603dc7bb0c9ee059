"""The texts that other programs write in place of a value."""

NULL_MARKERS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "none", "\\N")
MISSING_CELLS = ("", *NULL_MARKERS)
# As an id, one of these causes only a warning, because NA is also Namibia's country code.
MISSING_MARKERS = (*NULL_MARKERS, "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")
# From Scopus and Web of Science. As a node, one would link all the papers that have no author.
BLANK_ID_PLACEHOLDERS = ("[No author id available]", "[No author name available]", "[Anonymous]")

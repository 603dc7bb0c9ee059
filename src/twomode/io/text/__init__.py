"""The syntax of delimited text: dialect detection, quoting, and the splitting of lines into cells."""

"""`--format html`: the document, typeset, with a verdict on each step."""

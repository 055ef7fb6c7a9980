- id: derive
  name: derive check
  description: Check the formulas in documents.
  # A floor on the share of claims decided is for a whole book, and not for the files that happen to have changed.
  entry: derive check --force-exclude --fail-under 0
  language: python
  files: (?i)\.(md|markdown|mdx|qmd|rmd|myst|tex|ltx|ipynb|rst|py)$
  # derive uses every core itself, and must see a LaTeX file together with those that it takes in.
  require_serial: true

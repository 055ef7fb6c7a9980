r"""Each kind of project, with a false formula that can be read only with the project's macros."""

import pytest

from derive.documents.discovery import load_documents

FALSE = r"\sq{(a + b)} = a^2 + b^2"
PAGE, RST = f"$${FALSE}$$\n", f".. math:: {FALSE}\n"
DEFINITION = r"\newcommand{\sq}[1]{#1^2}"
SCRIPT = 'window.MathJax = {tex: {macros: {\n  // powers\n  R: "\\\\mathbb{R}",\n  sq: ["#2^{#1}", 2, "2"]}}};'
MAIN = f"\\documentclass{{book}}\n{DEFINITION}\n\\begin{{document}}\n%s\n\\end{{document}}\n"

# The last file is the one that is checked.
PROJECTS = {
    "Jupyter Book": {
        "_config.yml": "sphinx:\n  config:\n    mathjax3_config:\n      tex:\n        macros:\n"
        '          "sq": ["#2^{#1}", 2, "2"]\n',
        "part/page.md": PAGE,
    },
    "MyST": {"myst.yml": "project:\n  math:\n    '\\sq': '#1^2'\n", "page.md": PAGE},
    "MyST, extended": {
        "myst.yml": "extends: [shared.yml]\n",
        "shared.yml": "project:\n  math:\n    \\sq:\n      macro: '#1^2'\n",
        "page.md": PAGE,
    },
    "MyST include": {"_macros.md": f"${DEFINITION}$", "page.md": "```{include} _macros.md\n```\n" + PAGE},
    "Quarto header": {
        "_quarto.yml": "format:\n  html:\n    include-in-header:\n      - file: head.html\n",
        "head.html": f"<script>{SCRIPT}</script>",
        "page.qmd": PAGE,
    },
    "bookdown header": {
        "_output.yml": "bookdown::gitbook:\n  includes:\n    in_header: macros.tex\n",
        "macros.tex": f"$$\n{DEFINITION}\n$$",
        "page.Rmd": PAGE,
    },
    "Quarto text": {"_quarto.yml": f"include-in-header:\n  text: |\n    {DEFINITION}\n", "page.qmd": PAGE},
    "Quarto include from the root": {
        "_quarto.yml": "project:\n  type: book\n",
        "_macros.qmd": f"::: {{.hidden}}\n$${DEFINITION}$$\n:::",
        "part/page.qmd": "{{< include /_macros.qmd >}}\n\n" + PAGE,
    },
    "Quarto, the formula in the part": {
        "_part.qmd": PAGE,
        "page.qmd": f"${DEFINITION}$\n\n{{{{< include _part.qmd >}}}}",
    },
    "front matter that names a file": {"m.tex": DEFINITION, "page.qmd": "---\ninclude-in-header: m.tex\n---\n" + PAGE},
    "Sphinx": {
        "docs/conf.py": "open('ran', 'w')\nmathjax3_config = dict(tex={'macros': {'sq': ['#1^2', 1]}})",
        "docs/page.rst": RST,
    },
    "Sphinx, for docstrings": {
        "docs/conf.py": "mathjax3_config = {}\nmathjax3_config['tex']['macros'] = {'sq': [r'#1^2', 1]}",
        "src/code.py": f'r"""\n{RST}"""',
    },
    "Sphinx preamble": {"conf.py": f"latex_elements = {{'preamble': r'{DEFINITION}'}}", "page.rst": RST},
    "Sphinx include": {
        "conf.py": "",
        "macros.inc": f".. math:: {DEFINITION}\n",
        "part/page.rst": ".. include:: /macros.inc\n\n" + RST,
    },
    "Jekyll layout": {
        "_config.yml": "title: x",
        "_includes/head.html": f"<script>{SCRIPT}</script>",
        "_posts/a.md": PAGE,
    },
    "Jekyll include": {"m.md": f"$${DEFINITION}$$", "page.md": "{% include_relative m.md %}\n\n" + PAGE},
    "MkDocs script": {
        "mkdocs.yml": "x: !!python/name:os.getcwd\nextra_javascript:\n  - js/mathjax.js\n  - https://example.org/a.js\n",
        "docs/js/mathjax.js": SCRIPT,
        "docs/page.md": PAGE,
    },
    "MkDocs snippet": {
        "mkdocs.yml": "",
        "parts/m.md": f"${DEFINITION}$",
        "docs/a.md": '--8<-- "parts/m.md"\n\n' + PAGE,
    },
    "the setting, a file": {"pyproject.toml": "[tool.derive]\nmacros = ['m.tex']", "m.tex": DEFINITION, "a.md": PAGE},
    "the setting, a definition": {"pyproject.toml": f"[tool.derive]\nmacros = ['{DEFINITION}']", "a.md": PAGE},
    "a class": {"own.cls": b"% \xe9\n" + DEFINITION.encode(), "a.tex": "\\documentclass[a4]{own}\n" + PAGE},
    "a class that rebuilds LaTeX": {
        "own.cls": DEFINITION + r"\let\old\begin \def\begin#1{\relax\old{#1}} \def\sqrt{\expandafter\mine}",
        "a.tex": rf"\documentclass{{own}}\begin{{equation}}{FALSE} + \sqrt{{0}}\end{{equation}}",
    },
    "subfiles": {"main.tex": MAIN % "", "ch/one.tex": "\\documentclass[../main]{subfiles}\n" + PAGE},
    "TEX root": {
        "other/main.tex": MAIN % r"\input{../ch/one}",
        "ch/one.tex": "% !TEX root = ../other/main.tex\n" + PAGE,
    },
    "the one file that inputs it": {
        "main.tex": MAIN % r"$1 = 2$ \include{ch/all}",
        "slides.tex": MAIN % r"\input{ch/none}",
        "ch/all.tex": r"$3 = 4$ \input{ch/one}",
        "ch/one.tex": PAGE,
    },
    "import": {
        "eq.tex": "$1 = 1$",
        "ch/eq.tex": PAGE,
        "ch/one.tex": r"\input{eq}",
        "main.tex": MAIN % r"\import{ch/}{one}",
    },
}


@pytest.mark.parametrize("name", PROJECTS)
@pytest.mark.parametrize("in_a_repository", [True, False])
def test_a_false_formula_with_the_projects_macros_fails(folder, check, verdicts, tmp_path, name, in_a_repository):
    folder(PROJECTS[name])
    if not in_a_repository and name not in ("TEX root", "Sphinx, for docstrings"):
        (tmp_path / ".git").rmdir()
    *_, page = PROJECTS[name]
    assert check(page).exit_code == 1
    assert [verdict for _, _, verdict in verdicts(page)] == ["wrong"]
    assert not (tmp_path / "ran").exists()


def test_chapters_of_one_book_are_checked_together_and_alone(folder, verdicts):
    chapters = {f"{name}.tex": PAGE for name in "abc"}
    folder({"main.tex": MAIN % r"\input{a}\input{b}\input{c}", **chapters})
    assert [path for path, _, _ in verdicts("c.tex", "a.tex")] == ["a.tex", "c.tex"]
    assert [path for path, _, _ in verdicts("a.tex", "main.tex")] == list(chapters)


def test_a_chapter_of_two_books_says_so(folder, check):
    folder({"one.tex": MAIN % r"\input{a}", "two.tex": MAIN % r"\input{a}", "a.tex": PAGE})
    assert '"% !TEX root = one.tex"' in check("a.tex").stderr


def test_settings_that_would_never_end_or_lead_outside(folder, check, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "m.tex"
    outside.write_text(DEFINITION)
    aliases = "".join(f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(30))
    include = f"include: [myst.yml, ../{outside.parent.name}/m.tex]\n"
    folder({"myst.yml": f"k0: &k0 [a]\n{aliases}{include}", "a.md": PAGE})
    assert check("a.md").exit_code == 0


def test_a_star_in_a_pattern_stops_at_a_slash(folder, verdicts):
    folder(dict.fromkeys(["d/a.md", "d/e/b.md", "d/keep.md"], "$1 = 1$"))
    assert [path for path, _, _ in verdicts("--exclude", "d/*.md", "--exclude", "!keep.md")] == [
        "d/keep.md",
        "d/e/b.md",
    ]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (r"\vect{x} + \vect{\theta}", r"\boldsymbol{x} + \boldsymbol{\theta}"),
        (r"\bfx + \calD", r"\mathbf{x} + \mathcal{D}"),
        (r"\bbE + \vpi", r"\mathbb{E} + \boldsymbol{\pi}"),
        (r"\cost_t = 2 \cost", r"\mathit{cost}_t = 2 \mathit{cost}"),
        (r"p(a \given b)", r"p(a \mid b)"),
        *((same, same) for same in (r"S = A^\trp + B^{\trp} + C\trp", r"y = \slope_w f")),
        (r"\tp(x)", r"\mathit{tp}(x)"),
        (r"\underE{x \sim p}{f}", r"\mathbb{E}_{x \sim p}\left[f\right]"),
        *((same, same) for same in (r"\sq{x}", r"\vect{x + y}", r"\tp(x) + a \tp b", r"\underE{x}{f}", r"\mp \mu(x)")),
    ],
)
def test_a_macro_with_no_definition_is_guessed_only_where_its_use_leaves_no_doubt(folder, typed, read):
    folder({"a.md": f"${typed}$"})
    [document] = load_documents(["a.md"])
    [formula] = document.formulas
    assert formula.latex == read and len(document.warnings) == len(formula.guessed) >= (typed != read)

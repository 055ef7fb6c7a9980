"""What counts as mathematics in Markdown, and where it is."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.documents.formats.markdown import scan_markdown
from derive.documents.load import document_from_text
from derive.errors import LimitError


def read(text):
    return document_from_text(text, "page.md")


def formulas(text):
    return [formula.latex for formula in read(text).formulas]


SPELLINGS = [
    ("a $x = 1$ b", ["x = 1"]),
    ("a $ x = 1 $ b", ["x = 1"]),
    ("a $ ab + cde $ b", ["ab + cde"]),
    ("a $x = 1 $ b $ y$", ["x = 1", "y"]),
    ("$a$$b$", ["a", "b"]),
    ("$x$1개", ["x"]),
    ("a $x =\n1$ b", ["x =\n1"]),
    ("$$x = 1$$ and $$y = 2$$", ["x = 1", "y = 2"]),
    (r"\(x = 1\) \[y = 2\]", ["x = 1", "y = 2"]),
    (r"\\(x = 1\\) \\[y = 2\\]", ["x = 1", "y = 2"]),
    ("$`x_1 = 1`$", ["x_1 = 1"]),
    ("{math}`x = 1` and :math:`y = 2`", ["x = 1", "y = 2"]),
    ("```math\nx = 1\n```", ["x = 1"]),
    ("~~~ math\nx = 1\n~~~", ["x = 1"]),
    ("```{math}\n:label: one\nx = 1\n```", ["x = 1"]),
    ("```{math}\n---\nlabel: one\n---\nx = 1\n```", ["x = 1"]),
    (":::{math}\n:label: one\n\nx = 1\n:::", ["x = 1"]),
    ("````{note}\n$x = 1$\n```python\n$y$\n```\n````\n$z$", ["x = 1", "z"]),
    ("::: {.callout-note}\n$$x = 1$$ {#eq-one}\n:::", ["x = 1"]),
    ("- :::{math}\n  x = 1\n  :::", ["x = 1"]),
    (":::{code-block} python\n'$x$'\n:::\n$y$", ["y"]),
    ("```{eval-rst}\n.. math:: x = 1\n```\n$y$", ["x = 1", "y"]),
    ("```{=latex}\n\\[x = 1\\]\n```", ["x = 1"]),
    ("% a comment, $x$\n5 % of $y$", ["y"]),
    ("Term\n:   $x$\n\n    $y$\n\n[^1]: Note.\n\n    $z$", ["x", "y", "z"]),
    (r"\\$5 or \\$6, <span>$</span>7 and $x$", ["x"]),
    ("!!! note\n\n    $$x = 1$$\n", ["x = 1"]),
    ("\\begin{align*}\nx &= 1\n\\end{align*}", ["\\begin{align*}\nx &= 1\n\\end{align*}"]),
    ('<script type="math/tex; mode=display">x = 1</script>', ["x = 1"]),
    ("<div>\n    $$x = 1$$\n</div>", ["x = 1"]),
    ("{% math %}x = 1{% endmath %} {%m%}y{%em%}", ["x = 1", "y"]),
    ("(**$$x = 1$$**)", ["x = 1"]),
    ("1. item\n\n    $$x = 1$$\n", ["x = 1"]),
    ("> $$\n> x\n> = 1\n> $$", ["x\n  = 1"]),
    ("> ```math\n> x = 1\n> ```", ["x = 1"]),
    ("$$\nx\n> 1\n$$", ["x\n> 1"]),
    ("$$\nx = a\n+ b\n- c\n$$", ["x = a\n+ b\n- c"]),
    ("$$\nx = a\n\n    + b\n$$", ["x = a\n\n    + b"]),
    (r"$x \text{ if $y$} = 1$", [r"x \text{ if $y$} = 1"]),
    ("$$x = 1 % why\n$$", ["x = 1"]),
    ("$$50% = 0.5$$", ["50% = 0.5"]),
    ("| a | b |\n|---|---|\n| $P(a\\|b)$ | $\\|x\\|_2$ |\n| $\\|\\|x\\|\\|$ | |", ["P(a|b)", r"\|x\|_2", "||x||"]),
]
ESCAPES = [
    (r"\\(x\_i \* y\_{j}\\)", "x_i * y_{j}"),
    (r"\\(y \in \\{0, 1\\}\\)", r"y \in \{0, 1\}"),
    (r"\\(\\alpha \\, x\\)", r"\alpha \, x"),
    (r"$\\{0, 1\\}$", r"\{0, 1\}"),
    (r"$\sum\_i x\_i$", r"\sum_i x_i"),
    (r"$\text{a\_b} + learning\_rate$", r"\text{a\_b} + learning\_rate"),
    (r"\\(f\(x_\{t}\) \in \left\\{ 1 \right\\}\\)", r"f(x_{t}) \in \left\{ 1 \right\}"),
    (r"$a &lt; b$", "a < b"),
    (r"$$a &= b \\\\ &= c$$", r"a &= b \\ &= c"),
    (r"$$a &= b \\\ &= c$$", r"a &= b \\ &= c"),
    (r"$$\begin{matrix}a\\b\\\alpha\\{c}\end{matrix}$$", r"\begin{matrix}a\\b\\\alpha\\{c}\end{matrix}"),
    (r"\[a \\[2pt] b\]", r"a \\[2pt] b"),
]
NOT_MATHS = [
    "It is $5 or $10.",
    "From $5-$10, or 5$ (about 4$).",
    "Pay $3 for one and keep the other 2$",
    r"From \$5 to \$6.",
    "Set $HOME and $PATH.",
    "`$1 = 2$` and ``a ` $3 = 4$``",
    "```\n$1 = 2$\n```",
    "```{python}\n$1 = 2$\n```",
    "- item\n\n  ```\n  $1 = 2$\n\n  $3 = 4$\n  ```",
    "Text\n\n    $1 = 2$\n",
    "<!-- $1 = 2$\n\n$3 = 4$ -->",
    "<pre>$1 = 2$</pre> <code>$3 = 4$</code>",
    "{% highlight r %}\na$b = c$d\n{% endhighlight %}",
    "---\ntitle: $1 = 2$\n---\n",
    "[link](https://example.org/$a=b$)",
    r"\[see the note below for more\]",
    "$x = 1\n\ny = 2$",
]


@pytest.mark.parametrize(("text", "expected"), SPELLINGS)
def test_spelling(text, expected):
    assert formulas(text) == expected


@pytest.mark.parametrize(("text", "expected"), ESCAPES)
def test_escapes_are_undone(text, expected):
    assert formulas(text) == [expected]


@pytest.mark.parametrize("text", NOT_MATHS)
def test_not_maths_and_no_harm_to_what_follows(text):
    assert formulas(text + "\n\nThen $z = 3$.") == ["z = 3"]


def test_a_price_does_not_pair_with_a_formula():
    assert formulas("For $5 you get $x = 1$.") == ["x = 1"]
    assert formulas("Half of $5 ^_^\nis $\\frac52$.") == [r"\frac52"]


def test_a_stray_display_is_named_and_does_not_swallow_the_next():
    document = read("$$\nx = 1\n\nHere the author forgot to close it.\n\n$$y = 2$$\n")
    assert [formula.latex for formula in document.formulas] == ["y = 2"]
    assert document.warnings == ("page.md:1:1: this $$ is never closed, so is not read",)


@pytest.mark.parametrize(("text", "_"), SPELLINGS + ESCAPES)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_letter_is_where_its_position_says(text, _, newline):
    text = "제목\n\n" + text
    found = read(text.replace("\n", newline)).formulas
    assert [formula.latex for formula in found] == formulas(text)
    for formula in found:
        for offset, char in enumerate(formula.latex):
            line, column = formula.position(offset)
            assert not char.isalnum() or text.split("\n")[line - 1][column - 1] == char


def test_prose_sections_and_paragraphs():
    text = "Let $a$ be `code` small,<!-- x --> and $b$.\n\n- $c$\n- $d$ ends\n\n# Next\n$$\ne\n=\nf\n$$\n$g$"
    a, b, c, d, e, g = read(text).formulas
    assert (a.before, a.after, b.before) == ("Let ", " be  small, and ", " be  small, and ")
    assert d.after.strip() == "ends"
    assert a.paragraph == b.paragraph < c.paragraph < d.paragraph
    assert [formula.section for formula in (d, e, g)] == [0, 1, 1]
    assert (a.display, e.display) == (False, True)
    assert text[slice(*b.span)] == "$b$"


def test_macros_defined_in_a_formula_in_the_text_or_in_front_matter():
    text = (
        "---\nheader-includes: \\newcommand{\\N}{n}\n---\n"
        "$$\\newcommand{\\R}{\\mathbb{R}}$$\n\\def\\two{2}\n\n$x \\in \\R^{\\two\\N}$"
    )
    assert formulas(text) == [r"x \in \mathbb{R}^{2n}"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<!-- derive: skip -->\n$a = b$ $c = d$", [{"skip"}, set()]),
        ("<!-- derive: claim -->\nFor small $x$, $a = b$", [set(), {"claim"}]),
        ("For <!-- derive: skip -->$(x$, $a = b$", [{"skip"}, set()]),
        ("<!-- derive: reset -->\n<!-- derive: Claim -->\nFor $x$, $a = b$", [{"reset"}, {"claim"}]),
        ("<!-- derive: reset --><!-- derive: $x > 0$ -->$a = b$", [{"reset"}, set()]),
        ("<!-- derive: wrong $c=d$: on purpose -->\n$a = b$ $c = d$ $c = d$", [set(), {"wrong"}, set()]),
        ("<!-- derive: plot $x^2$ --><!-- derive: result -->\n$a = b$", [set()]),
        ("`<!-- derive: skip -->` $a = b$", [set()]),
    ],
)
def test_which_formula_a_hint_is_about(text, expected):
    document = read(text)
    assert [formula.directives for formula in document.formulas] == expected
    assert not document.errors


def test_statements_and_reasons_in_hints():
    text = "<!-- derive: $x > 0$, $y > 0$ --><!-- derive: assume $z > 0$ --><!-- derive: skip: $u$ is odd -->$a = b$"
    *hidden, shown = read(text).formulas
    assert [(formula.latex, formula.hidden) for formula in hidden] == [(f"{name} > 0", True) for name in "xyz"]
    assert (shown.directives, shown.hint_reason) == ({"skip"}, "$u$ is odd")


@pytest.mark.parametrize(
    ("hint", "message"),
    [("skp", 'unknown hint "skp"; did you mean "skip"?'), ("x > 0", "between dollars"), ("", "says nothing")],
)
def test_an_unknown_hint_is_an_error_and_the_rest_is_read(hint, message):
    document = read(f"Text\n\n<!-- derive: {hint} -->\n$a = b$")
    [error] = document.errors
    assert error.startswith("page.md:3:1: ") and message in error
    assert len(document.formulas) == 1


def test_too_many_blocks_are_refused(monkeypatch):
    monkeypatch.setattr("derive.documents.formats.commonmark.MAX_TOKENS", 100)
    with pytest.raises(LimitError, match=r"page\.md: it has too many paragraphs"):
        read("- $a$\n" * 100)


PIECES = r"""$ $$
\( \) \[ \] \\( \\) \\ \ ` ``` ```math ```{note} :::{math} ::: <!-- --> derive: skip > - | --- # x = 1 {
}
\def\a \a #1 \newcommand \let [ ] % \begin{align} \end{align} .. math:: :math: :: >>> \iffalse \fi \frac é""".split()


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "\n", "\n\n", "\r\n", " ", "    "]), max_size=40).map("".join))
def test_any_text_gives_ordered_marks_and_places_inside_it(text):
    marks = scan_markdown(text)
    assert [mark.start for mark in marks] == sorted(mark.start for mark in marks)
    for kind in ("markdown", "latex", "rst"):
        for formula in document_from_text(text, "page", kind).formulas:
            assert 0 <= formula.span[0] <= formula.span[1] <= len(text)
            assert 1 <= formula.position(0)[0] <= text.count("\n") + 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\nmath:\n  '\\sq': '#1^2'\n---\n$\\sq x$", "x^2"),
        (r'<script>katex = {macros: {"\\R": "\\mathbb{R}"}}</script> $\R$', r"\mathbb{R}"),
        (r'<script>tex = {macros: {b: ["\\bar #1", 1], h: "1"}, log: "2"}</script> $\b\h\log$', r"\bar{1}\log"),
    ],
)
def test_macros_in_a_page_s_settings(text, expected):
    assert formulas(text) == [expected]

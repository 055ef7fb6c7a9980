"""A bracket fault points at the bracket at fault and has a fix; brackets that are meant so are no fault."""

import pytest

from derive.errors import NotationError
from derive.syntax.parser import parse_formula

FAULTS = [
    (r"y = ☞(a + \log(1 - p)", r"y = (a + \log(1 - p))"),
    (r"y = \left( f☞(x \right) + 1", r"y = \left( f(x) \right) + 1"),
    (r"y = \left( f(x)☞) \right) + 1", r"y = \left( f(x) \right) + 1"),
    (r"|f☞(g(x)| \le 1", r"|f(g(x))| \le 1"),
    (r"p(Y=y) = \frac{p☞(Y=y|X=x}{2}", r"p(Y=y) = \frac{p(Y=y|X=x)}{2}"),
    (r"y = (a + b☞] c", r"y = (a + b) c"),
    (r"P☞(Y = 1 | x = \frac{1}{2}", r"P(Y = 1 | x) = \frac{1}{2}"),
    (r"y = \sum_i a_i - b_i☞)^2", r"y = \sum_i (a_i - b_i)^2"),
    (r"(a + b) c = ☞(a + b c", r"(a + b) c = (a + b) c"),
    (r"y = ☞((a + b)", r"y = (a + b)"),
    (r"y = f(x)☞)", r"y = f(x)"),
    (r"y = \frac☞{a{b}", r"y = \frac{a}{b}"),
    (r"y = \mathbf☞{x + z", r"y = \mathbf{x} + z"),
    (r"y = x☞}", r"y = x"),
    (r"h(k) = k - ☞(k ~\&~ (-k).", r"h(k) = k - (k ~\&~ (-k))."),
    (r"y = E\left[r + Q\left(s,\pi☞(s\right) | s=t\right]", r"y = E\left[r + Q\left(s,\pi(s)\right) | s=t\right]"),
    (r"B = ☞\{ x : h(x) < 0", r"B = \{ x : h(x) < 0\}"),
]
MEANT = r"""
x \in [0, 1[
x \in ]0, 1]
x \in \left]0, 1\right[
x \in \mathopen]0, 1\mathclose[
x \in [0..n)
x \in [0; 1)
x \in (-\infty, 0] \cup [1, \infty)
f : ]0, 1[ \to \mathbb{R}
\mathbb{1}_{]0, 1[}(x) = 1
\mu(]a, b]) = b - a
\mu([a, b[) = b - a
[a, b[ \subset [c, d[
I = [0, 1[^2
I = [0, 1[ \cap ]1, 2]
I = ]-\infty, \frac{a + b + c + d + e + f + g}{2} + h + k + m + n + p[
x \in [0
x \in [0,
x \in (0,
y = [\![ x > 0 ]\!]
y = (\!( x )\!)
y = \langle a | b
y = | a \rangle
y = \left\{ a \right.
y = \left\lfloor a \right\rceil
y = \lfloor a \rceil
y = \lceil a \rfloor
y = \{ \begin{array}{l} a \\ b \end{array}
y = \Bigg\{ \begin{array}{ll} a & x > 0 \\ b & x < 0\end{array}
y = \Bigg\{ {a \atop b}
y = \begin{array}{@{(}c@{)}} a \end{array}
y = \begin{array}[t]{l} a \end{array}
y = a \\[2\jot] = b
y = a \\[-\baselineskip] = b
y = a \\* [2pt] = b
y = a \vphantom{\Big(} + b
y = a \phantom{)} + b
a) \quad y = 1
(i) \; y = 1 \quad ii) \; z = 2
y = 1 \quad \text{i)}
y = 1 \tag{a)}
y = \text{(} a )
y = a \text{ (for } x > 0)
y = \genfrac{(}{]}{0pt}{}{a}{b}
y = \genfrac(){0pt}{}{a}{b}
y = {a \brack b} + {a \brace b}
y = \overset{(}{a}
y = \sqrt[\leftroot{2}3]{a}
y = \xrightarrow[n \to \infty]{} b
y = \mathord{(} + 1
y = \texttt{(} + \mathtt{(}
w = \mathtt{(()}
y = \verb|(|
y = \left( a + \right. \\ \left. b \right)
y = \underbrace{(a + b}_{c} + d)
y = \color{red}{(a} + b)
y = {(}a{)}
y = \bigl( a \\ + b \bigr)
y = \begin{cases} (a & x > 0 \\ b) & x < 0 \end{cases}
y = \begin{cases} (a + b \\ \quad + c) & x > 0 \end{cases}
y = \begin{bmatrix} (a & b) \end{bmatrix}
y = a^{(} b^{)}
T_{(ab)c} = T_{(a} T_{b)}
T_{[a} S_{b]} = 0
y = \sideset{}{'}\sum_{i} a_i
y = \cfrac[l]{a}{b}
y = \smash[b]{a}
y = f(x)\bigg]_0^1
y = \left. f(x) \right]_0^1
y = x^2 ]_0^1
""".strip().splitlines()


@pytest.mark.parametrize(("marked", "expected"), FAULTS)
def test_the_blame_and_the_fix(marked, expected):
    latex = marked.replace("☞", "")
    error = parse_formula(latex)[0].error
    (start, end), replacement = error.fix
    assert error.span[0] == marked.index("☞")
    assert latex[:start] + replacement + latex[end:] == expected


def test_each_of_two_faulty_rows_is_blamed_for_its_own_bracket():
    latex = r"a &= \bigg(S(b + d\bigg) \\ &= \bigg(T(b + c\bigg) \\ &= y"
    blamed = [clause.error.span[0] for clause in parse_formula(latex) if clause.error and clause.error.fix]
    assert blamed == [latex.index("S(") + 1, latex.index("T(") + 1]


def test_a_script_that_takes_a_bracket_is_named_as_the_cause():
    error = parse_formula(r"\nabla f(x^) = 0")[0].error
    assert (error.message, error.fix) == ('"^" takes this ")"; a script is missing', None)


@pytest.mark.parametrize("latex", MEANT)
def test_no_fault(latex):
    assert not any(isinstance(clause.error, NotationError) for clause in parse_formula(latex))

"""The language of `plot` and `table` hints, against values worked out by other means."""

import math
import re
import string
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.errors import DeriveError
from derive.meaning.scope import Scope
from derive.notation.glyphs import GLYPHS
from derive.reporting.exhibits import Figure, Table
from derive.reporting.figures import calculator, hints
from derive.reporting.figures.hints import exhibit
from derive.reporting.figures.labels import label_spans
from derive.reporting.sources import source_from_text
from derive.reporting.working import work_out

BOWL = (r"w \in \mathbb{R}^2", "J = w_1^2 + 5 w_2^2")


def scope_of(statements):
    scope = Scope()
    for statement in statements:
        scope.let(statement)
    return scope


def cells(hint, *let):
    return [[cell.strip("$") for cell in row] for row in exhibit(hint, scope_of(let)).rows]


@pytest.fixture
def drawn(monkeypatch):
    """The panels of a plot, in the units of its data."""
    monkeypatch.setattr(hints, "svg", lambda panels: panels)
    return lambda hint, *let: exhibit(hint, scope_of(let)).svg


def exhibits_of(markdown):
    work = work_out(source_from_text(markdown))
    assert not work.errors
    return [spot.content for spot in work.spots if isinstance(spot.content, Figure | Table)]


@pytest.mark.parametrize(
    ("hint", "let", "expected"),
    [
        ("table $x^2$ for $x = 1, 2$", (), [["1", "1"], ["2", "4"]]),
        (r"table $1/x$ for $x \in \{0, 3\}$", (), [["0", "undefined"], ["3", "0.333"]]),
        ("table $x$ for $x$ from 1 to 100 in 2 log steps", (), [["1", "1"], ["10", "10"], ["100", "100"]]),
        (r"table $x$ for $x \in [0, 1]$ in 1 step", (), [["0", "0"], ["1", "1"]]),
        (r"table $\sum_{i=1}^n i$ for $n$ from 1 to 12", (), [[str(n), str(n * (n + 1) // 2)] for n in range(1, 13)]),
        ("table $a + b$ with $a = b = 2$", (), [["4"]]),
        ("table $2/3$ to 1 decimal; column $-0.001$ to 1 decimal", (), [["0.7", "0.0"]]),
        ("table $10^{-5} x$ for $x = 0, 2$", (), [["0", "0"], ["2", r"2 \times 10^{-5}"]]),
        (r"table $\nabla_w J$ with $w = (1, 2)$", BOWL, [["(2, 20)"]]),
        ("table $J$ with $w = 1$", BOWL, [["6"]]),
        ("table $J$ with $w = (1, 1)$, $w_2 = 2$", BOWL, [["21"]]),
        ("table $J$ with $w_2 = 2$, $w = (1, 1)$", BOWL, [["6"]]),
        (r"table $\|w\|_1$ with $w = 1$", (r"w \in \mathbb{R}^n", "n = 7"), [["7"]]),
        (r"table $\|v\|_2$ with $v = (3, 4)$", (), [["5"]]),
        (r"table $\arg\min_x ((x - 3)^2 + a |x|)$ for $a = 0, 2, 8$", ("a > 0",), [["0", "3"], ["2", "2"], ["8", "0"]]),
        # What the document says of a name gives way to the hint's value.
        (r"table $\frac{d}{dx} |x|$ with $x = -2$", ("x > 0",), [["-1"]]),
        (r"table $\frac{d}{dx} (a x)$ with $a = 3$, $x = 1$", ("a = 1",), [["3"]]),
        (r"table $\arg\min_x ((x - 3)^2 + a |x|)$ with $a = -2$", ("a > 0",), [["undefined"]]),
        # One formula moves its names at once, and two move them in turn.
        (r"table $a$, $b$ with $a = 1$, $b = 2$ after $a \leftarrow b, b \leftarrow a$ 1 time", (), [["2", "1"]]),
        (r"table $a$, $b$ with $a = 1$, $b = 2$ after $a \leftarrow b$, $b \leftarrow a$ 1 time", (), [["2", "2"]]),
        (r"table $x$ with $x = 1$ repeat $x \leftarrow 2x$ until $x > 3$", (), [["0", "1"], ["1", "2"], ["2", "4"]]),
        (r"table $x$ with $x = 0$ after $x \leftarrow x + k$ 5 times counting $k$", (), [["10"]]),
        (r"table $x$ with $x = 1$ after $x \leftarrow x/2$ 9 times until $x = 0$", (), [["not within 9 steps"]]),
    ],
)
def test_table(hint, let, expected):
    assert cells(hint, *let) == expected


def test_draws_have_their_distribution_and_follow_only_the_seed_and_name():
    let = r"x \in \mathbb{R}^{4000}"
    moments = r"table $\frac{1}{4000} \mathbf{1}^\top x$, $\frac{1}{4000} \|x\|_2^2$ to 3 decimals"
    normal = cells(moments + r" with $x \sim \mathcal{N}(1, 4)$", let)
    assert [*map(float, normal[0])] == pytest.approx([1, 5], rel=0.08)
    assert [*map(float, cells(moments + r" with $x \sim U(0, 3)$", let)[0])] == pytest.approx([1.5, 3], rel=0.05)
    assert cells(moments + r" with $z \sim U(0, 1)$, $x \sim \mathcal{N}(1, 4)$", let) == normal
    assert cells(moments + r" with $x \sim \mathcal{N}(1, 4)$; seed 1", let) != normal


def test_a_list_gives_a_curve_for_each_value_wherever_it_stands(drawn):
    for clauses in ("for $p = 2, 3$ for $x$ from 0 to 2 in 2 steps", "for $x$ from 0 to 2 in 2 steps for $p = 2, 3$"):
        (panel,) = drawn(f"plot $x^p$ {clauses}")
        assert [(one.label, one.strokes) for one in panel.series] == [
            ("$p = 2$", (((0, 0), (1, 1), (2, 4)),)),
            ("$p = 3$", (((0, 0), (1, 1), (2, 8)),)),
        ]
        assert (panel.x.label, panel.y.label) == ("$x$", "$x^p$")


def test_a_curve_breaks_where_it_has_no_value(drawn):
    (panel,) = drawn("plot $1/x$ for $x$ from -2 to 2 in 4 steps")
    assert panel.series[0].strokes == (((-2, -0.5), (-1, -1)), ((1, 1), (2, 0.5)))


def test_descent_follows_the_gradient(drawn):
    (panel,) = drawn(r"plot path $w$ with $w = (1, 1)$ repeat $w \leftarrow w - 0.05 \nabla_w J$ 6 times", *BOWL)
    assert panel.is_plane
    assert np.allclose(panel.series[0].strokes[0], [(0.9**k, 0.5**k) for k in range(7)])


@pytest.mark.parametrize("p", [1, 2, 4])
def test_a_unit_ball_is_one_closed_curve_of_norm_one(drawn, p):
    (panel,) = drawn(rf"plot levels $\|w\|_{p}$ at 1 for $w_1$ from -1.2 to 1.2 for $w_2$ from -1.2 to 1.2", BOWL[0])
    (curve,) = panel.series[0].strokes
    assert curve[0] == curve[-1]
    assert np.allclose(np.linalg.norm(curve, p, axis=1), 1, atol=0.002)
    turned = np.unwrap([math.atan2(y, x) for x, y in curve])
    assert abs(turned[-1] - turned[0]) == pytest.approx(2 * math.pi)


def test_level_sets_have_all_their_branches(drawn):
    (panel,) = drawn("plot levels $x y$ at 1, -1 for $x$ from -3 to 3 for $y$ from -3 to 3")
    corners = {tuple(np.sign(curve[0])) for curve in panel.series[0].strokes}
    assert len(corners) == len(panel.series[0].strokes) == 4


def test_panels_by_a_name(drawn):
    panels = drawn("plot for $a = 1, 2$; panels by $a$; curve $a x$ for $x$ from 0 to 1 in 1 step")
    assert [(one.title, one.series[0].strokes[0][-1]) for one in panels] == [("$a = 1$", (1, 1)), ("$a = 2$", (1, 2))]


def test_hints_use_the_documents_rules_and_the_last_hints_run():
    tables = exhibits_of(
        r"""$$x \leftarrow 2x \label{double}$$
$$x \leftarrow x + 1 = ?$$
<!-- derive: table $x$ with $x = 1$ after $x$ 3 times -->
<!-- derive: table
with $x = 1$ after \eqref{double} 3 times
column $x$
caption Three doublings; of $1$,
  over "two" lines.
-->
<!-- derive: table as before; column $x^2$ -->
"""
    )
    assert [table.rows for table in tables] == [(("$4$",),), (("$8$",),), (("$64$",),)]
    assert tables[1].caption == 'Three doublings; of $1$, over "two" lines.'


def test_a_hint_leaves_the_scope_alone():
    scope = scope_of(BOWL)
    before = scope.describe(), set(scope.recorder.taken)
    exhibit("table $J + q$ with $w = 1$, $q = 2$", scope)
    assert (scope.describe(), scope.recorder.taken) == before


def test_labels_are_only_ever_text():
    label = r"</text><script>a()</script> & $\input{x} <b>$" + "\x07"
    root = ElementTree.fromstring(exhibit(f'plot $x$ as "{label}" for $x$ from 0 to 1', Scope()).svg)
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags == {"svg", "defs", "style", "rect", "path", "text", "tspan", "clipPath", "g"}
    assert "</text><script>a()</script> &" in "".join(root.itertext())


def test_series_differ_without_colour_and_bytes_repeat():
    hint = "plot $x^p$ for $p = 1, 2, 3, 4, 5$ for $x$ from 0 to 1"
    svg = exhibit(hint, Scope()).svg
    assert len(set(re.findall(rb"dasharray: ([^;]+)", svg))) == 4  # and one is solid
    assert exhibit(hint, Scope()).svg == svg


def test_a_point_is_drawn_where_the_axes_say():
    svg = exhibit("plot mark $(1, 10)$; x axis from 0 to 4; y axis log from 1 to 100", Scope()).svg.decode()
    left, top, width, height = map(
        float, re.search(r'<rect x="(.*?)" y="(.*?)" width="(.*?)" height="(.*?)"', svg).groups()
    )
    place = [*map(float, re.search(r'<use .*? x="(.*?)" y="(.*?)"', svg).groups())]
    assert place == pytest.approx([left + width / 4, top + height / 2], abs=0.1)


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        ("plot", "nothing to show"),
        ("plot x^2", "between dollars"),
        ("plot $x^2", "not closed"),
        ("plot $x^2$", "no value is given for x"),
        ("plot $2$", "not a point of the plane"),
        ("plot curv $x$", 'did you mean "curve"'),
        ("plot $(x$ for $x$ from 0 to 1", "cannot be read"),
        ("plot $y = x$ for $x$ from 0 to 1", "give one side"),
        ("plot $x$ for $x$ from 0", '"to" is expected'),
        ("plot $x$ for $x$ from 1 to 1", "two different ends"),
        ("plot $x$ for $x$ from 0 to 1 in 9 log steps", "positive"),
        ("plot $x$ for $x$ from 0 to 1 in 99999 steps", "from 1 to 2,000"),
        ("plot $x$ for $2x$ from 0 to 1", "a name is expected"),
        ("plot $-x$ for $x$ from 1 to 2; y axis log", "nothing positive"),
        (r"plot $\log(-x)$ for $x$ from 1 to 2", "has no value"),
        ('plot $x$, $2x$ as "one" for $x$ from 0 to 1', "one name for each"),
        ("plot $a x$ for $a$ from 0 to 1 for $x$ from 0 to 1 in 1 step", "121 series"),
        ("plot levels $x$ for $x$ from 0 to 1", "two ranges"),
        ("plot levels $x + y$ at 9 for $x$ from 0 to 1 for $y$ from 0 to 1", "no level set"),
        (r"plot $x$ with $x = 1$ repeat $x \leftarrow 2x$", "say how often"),
        (r"plot $x$ with $x = 2$ repeat $x \leftarrow x^2$ 99 times", "diverged by step 9"),
        (r"plot $x$ with $x = 1$ repeat \eqref{none} 2 times", "no formula above"),
        ("plot $x$ with $x = 1$ repeat $x$ 2 times", "no formula above this hint updates"),
        ("plot $x$ for $x$ from 0 to 1; panels by $a$", "a line of its own"),
        (r"table $x$ with $x \sim \operatorname{Beta}(1, 2)$", "cannot draw"),
        (r"table $x$ with $x \sim N(0, -1)$", "variance"),
        ("table $x$ with $x > 1$", "takes values"),
        ("table $x$ for $x = 1, 2$; column $y$ for $y = 1$", "different rows"),
        ("table $x$ for $x$ from 0 to 1 in 500 steps", "501 rows"),
        (r"table $\|B\|_F$ with $n = 10^5$, $B = 0$", "the limit is 100,000"),
        ("table as before; column $1$", "needs a plot or table above"),
        pytest.param("table " + "$1$, " * 3000, "10,000 characters", id="long"),
    ],
)
def test_a_bad_hint_says_what_is_wrong(hint, message):
    with pytest.raises(DeriveError, match=re.escape(message)):
        exhibit(hint, scope_of([r"B \in \mathbb{R}^{n \times n}"]))


@pytest.mark.parametrize("limit", ["MAX_EVALUATIONS", "MAX_WORK"])
def test_work_is_bounded(monkeypatch, limit):
    monkeypatch.setattr(calculator, limit, 3000)
    with pytest.raises(DeriveError, match="too much work"):
        exhibit(r"table $x$ with $x = 0$ after $x \leftarrow x + 1$ 50000 times", Scope())


FORMULAS = st.sampled_from(
    ["$x$", "$w$", "$J$", "$(x, 1)$", "$1/x$", "$0$", "$10^{200} x$", r"$\nabla_w J$", "$w w^T$"]
)
PHRASES = st.sampled_from(
    [
        *("with $w = (1, 2)$", "with $x = 0$", "with $x = (1, 2, 3)$", r"with $w \sim U(0, x)$", "for $x = 1, 2$"),
        *("for $w = (1, 2), (0, 0)$", "for $x$ from -1 to 1 in 4 steps", "for $w_1$ from 1 to 0 in 3 steps"),
        *("for $w_2$ from 1 to 9 in 2 log steps", r"repeat $w \leftarrow w/2$ 2 times", "against $w$", "against $x$"),
        *(r"after $x \leftarrow w$ 2 times until $x < 0$", r"repeat $x \leftarrow x$ 0 times counting $k$", "at 1"),
        *("; y axis log", "; x axis from 1 to 2", "; panels by $x$", "; mark $w$", ";"),
    ]
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["table", "plot", "plot points", "plot path", "plot mark", "plot levels"]),
    FORMULAS,
    st.lists(PHRASES, max_size=4),
)
def test_any_hint_gives_an_exhibit_or_a_message(start, formula, phrases):
    try:
        found = exhibit(" ".join([start, formula, "with $x = 1$, $w = 1$", *phrases]), scope_of(BOWL))
    except DeriveError as error:
        assert error.message
    else:
        if isinstance(found, Figure):
            ElementTree.fromstring(found.svg)
            assert not re.search(rb"\b(nan|inf)\b", found.svg)
        else:
            assert {len(row) for row in found.rows} == {len(found.header)}


def test_any_symbol_can_be_in_a_label():
    for command in (*GLYPHS, *string.ascii_letters, "é", r"\text{한}", r"\hat{}", "{", r"\frac{a}", "x^{y^z}"):
        ElementTree.fromstring(f"<text>{label_spans(f'${command}$', 10)}</text>")
    assert "".join(ElementTree.fromstring(f"<text>{label_spans('$a_1 = h$', 10)}</text>").itertext()) == "𝑎1 = ℎ"

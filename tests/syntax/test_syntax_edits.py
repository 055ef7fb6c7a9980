import pytest

from derive.checking.mending.edits import MAX_EDITS, near_misses
from derive.syntax.parser import parse_expression

# What was typed, what the other side is, what was meant, and the kind of slip.
SLIPS = [
    (r"\left(1 + \frac{a}{m}\right) w", "w", r"\left(1 - \frac{a}{m}\right) w", "sign"),
    ("a - b", "c", "a + b", "sign"),
    ("y - s", "c", "-(y - s)", "sign"),
    (r"p \cdot-x", "c", r"p \cdot x", "sign"),
    ("e^x", "c", "e^{-x}", "sign"),
    ("Ax", "c", "2Ax", "factor"),
    ("a + t s", "c", r"a + \frac12 t s", "factor"),
    (r"\frac{\lambda}{2m} w", "c", r"\frac{\lambda}{m} w", "factor"),
    (r"1 - \frac{\eta}{|B|}", "c", r"1 - \eta", "factor"),
    (r"\sum_{i=1}^n x_i + b", r"\sum_{i=1}^n (x_i + b)", r"\sum_{i=1}^n x_i + n b", "factor"),
    ("V - 2P", "V", "V - 2PV", "factor"),
    (r"\frac13 x", "c", r"\frac14 x", "factor"),
    (r"\frac19 x", "c", r"\frac{1}{10} x", "factor"),
    ("(a+2)p", "c", "(a+2)^2 p", "power"),
    (r"\sum_i e_i", "c", r"\sum_i e_i^2", "power"),
    (r"\frac{x}{\sigma^2}", "c", r"\frac{x}{\sigma}", "power"),
    ("n x^n", "c", "n x^{n-1}", "power"),
    ("1 + x^2", "c", r"\sqrt{1 + x^2}", "power"),
    ("‖w‖₂²", "c", r"\|w\|_2^3", "power"),
    ("X(Xw - y)", "c", r"X^\top (Xw - y)", "transpose"),
    (r"B C_{:,j}^\mathrm{T}", "c", "B C_{:,j}", "transpose"),
    ("wᵀx", "c", "w x", "transpose"),
    (r"\sum_{j=1}^t h_j", "c", r"\sum_{j=1}^t h_{j-1}", "index"),
    ("v_{il} v_{jl}", "c", "v_{il} v_{il}", "index"),
    ("A_{ij}", "c", "A_{ji}", "index"),
    (r"\alpha x", "y", r"\alpha y", "symbol"),
    (r"y - 1", r"\hat y", r"\hat y - 1", "symbol"),
    (r"\sin x", "c", r"\cos x", "symbol"),
    ("x", r"\sqrt{x^2}", "|x|", "absolute"),
    (r"\lambda |u|", "c", r"\lambda u", "absolute"),
    (r"A^\top B^\top", "c", r"B^\top A^\top", "order"),
    (r"{a + 1 \over b}", "c", r"\frac{b}{a + 1}", "power"),
    ("a + b^2 + s^2", "c", r"a + b^2 \cdot s^2", "term"),
    ("a + b + c", "d", "a + c", "term"),
    ("(w x - y) x", "b", "(w x - y + b) x", "term"),
]


def edits_of(typed, other):
    return list(near_misses(parse_expression(typed), typed, parse_expression(other)))


@pytest.mark.parametrize(("typed", "other", "meant", "kind"), SLIPS)
def test_the_mending_edit_is_offered(typed, other, meant, kind):
    results = {(parse_expression(edit.apply(typed)), edit.kind) for edit in edits_of(typed, other)}
    assert (parse_expression(meant), kind) in results


def test_a_sign_comes_first_and_points_at_itself():
    first = edits_of("a + b", "c")[:2]
    assert ((2, 3), "-", 'with "-" here it holds') in [(edit.span, edit.replacement, edit.message) for edit in first]


def test_a_long_side_gets_a_bounded_number():
    assert len(edits_of(" + ".join(f"a_{{{k}}} X^2" for k in range(2000)), "c")) == MAX_EDITS

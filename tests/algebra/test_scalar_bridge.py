import pytest
import sympy

from derive.algebra.bridge import ScalarBridge
from derive.core import build as b
from derive.core.operators import apply
from derive.core.term import ONE, TWO
from derive.errors import LimitError, UnsupportedError
from derive.notation.latex.printer import to_latex

x = b.sym("x")


def test_what_is_not_scalar_algebra_crosses_whole():
    norm = apply("norm", b.sym("w", shape=(b.sym("n"), ONE)), TWO)
    bridge = ScalarBridge()
    expr = bridge.to_sympy(b.div(b.sub(b.power(norm, TWO), ONE), b.add(norm, ONE)))
    assert to_latex(bridge.from_sympy(sympy.cancel(expr))) == r"\|w\|_2 - 1"


def test_sympy_is_told_what_is_positive():
    root = b.sqrt(b.power(x, TWO))
    plain, told = ScalarBridge(), ScalarBridge(positive={x})
    assert plain.from_sympy(plain.to_sympy(root)) == apply("abs", x)
    assert told.from_sympy(told.to_sympy(root)) == x


def test_a_power_too_large_to_write_out_is_refused():
    with pytest.raises(LimitError):
        ScalarBridge().to_sympy(b.power(b.num(10), b.num(10**10)))


@pytest.mark.parametrize("expr", [sympy.I, sympy.zoo, sympy.besselj(0, 1)])
def test_what_no_term_can_say_is_refused(expr):
    with pytest.raises(UnsupportedError):
        ScalarBridge().from_sympy(expr)

"""Arithmetic on nodes of code, in the forms that do not overflow where the formula as written would."""

import re
from collections.abc import Callable
from fractions import Fraction

from derive.core.operators import OPERATORS
from derive.render.code.graph import ATOM, POWER, PRODUCT, SIGN, SUM, Graph, Node, in_order

IN_MATH = {name: name for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sqrt", "floor", "ceil")}

# NumPy's form and PyTorch's, of what is no operator of the table. DTYPE stands for the type and device of the input.
FORMS = {
    "sqrt": ("np.sqrt({0})", "torch.sqrt({0})"),
    "log_softmax": ("log_softmax({0})", "torch.log_softmax({0}, dim=-1)"),
    "log_gamma": ("scipy.special.gammaln({0})", "torch.lgamma({0})"),
    "log_normal_cdf": ("scipy.special.log_ndtr({0})", "torch.special.log_ndtr({0})"),
    "log_det": ("log_det({0})", "log_det({0})"),
    "log_abs_det": ("np.linalg.slogdet({0})[1]", "torch.linalg.slogdet({0})[1]"),
    "arange": ("np.arange({0}, {1})", "torch.arange({0}, {1}, device=like['device'])"),
    "float": ("{0:7}.astype(float)", "{0:7}.to(like['dtype'])"),
    "length": ("np.linalg.norm({0})", "torch.linalg.vector_norm({0})"),
    "solve": ("np.linalg.solve({0}, {1})", "torch.linalg.solve({0}, {1})"),
    "matpow": ("np.linalg.matrix_power({0}, {1})", "torch.linalg.matrix_power({0}, {1})"),
    "outer": ("np.outer({0}, {1})", "torch.outer({0}, {1})"),
    "where": ("np.where({0}, {1}, {2})", "torch.where({0}, {1}, {2})"),
    "mask": ("np.where({0}, 1.0, 0.0)", "torch.as_tensor({0}, DTYPE)"),
    "ones": ("np.ones({0})", "torch.ones({0}, DTYPE)"),
    "zeros": ("np.zeros({0})", "torch.zeros({0}, DTYPE)"),
    "identity": ("np.eye({0})", "torch.eye({0}, DTYPE)"),
    "stack": ("np.array({0})", "torch.stack({0})"),
    "beside": ("np.hstack({0})", "torch.hstack({0})"),
    "below": ("np.vstack({0})", "torch.vstack({0})"),
    "at_least": ("np.maximum({0}, {1})", "torch.clamp({0}, min={1})"),
    "at_most": ("np.minimum({0}, {1})", "torch.clamp({0}, max={1})"),
}
# How many of the arguments PyTorch wants as tensors, where it is not all of them.
TENSORS = dict.fromkeys(("mask", "arange", "ones", "zeros", "identity", "stack", "beside", "below"), 0)
TENSORS |= dict.fromkeys(("matpow", "norm", "at_least", "at_most"), 1)

MAY_OVERFLOW = frozenset({"exp", "log", "sqrt", "/", "**", "sinh", "cosh", "gamma", "log_gamma", "digamma"})


class Forms(Graph):
    def __init__(self, library: str) -> None:
        super().__init__()
        self.is_torch = library == "torch"
        self.numbers: set[Node] = set()  # the nodes that are known to be scalars
        self.vectors: set[Node] = set()  # the nodes that are known to be one-dimensional
        self.discards = False  # whether a branch that is not taken may overflow
        self.one = self.number(Fraction(1))
        self.two = self.number(Fraction(2))

    def number(self, value: Fraction) -> Node:
        if value < 0:
            return self.negative(self.number(-value))
        if value.denominator == 1 and value < 10**9:
            return self.node(str(value), op="number", detail=value)
        if value < 1e300 and Fraction(repr(float(value))) == value:
            return self.node(repr(float(value)), op="number", detail=value)
        return self.node(f"{value.numerator} / {value.denominator}", op="number", detail=value, precedence=PRODUCT)

    def infix(self, left: Node, sign: str, right: Node, precedence: int) -> Node:
        return self.node(
            f"{{0:{precedence}}} {sign} {{1:{precedence + 1}}}", left, right, op=sign, precedence=precedence
        )

    def negative(self, x: Node) -> Node:
        if x.op == "negative":
            return x.args[0]
        least = PRODUCT if x.op in ("*", "/") else SIGN
        return self.node(f"-{{0:{least}}}", x, op="negative", precedence=least)

    def plus(self, left: Node, right: Node) -> Node:
        if left.op == right.op == "negative" and not (left.name or right.name):
            return self.negative(self.plus(left.args[0], right.args[0]))
        if right.op == "negative" and not right.name:
            return self.infix(left, "-", right.args[0], SUM)
        if left.op == "negative" and not left.name:
            return self.infix(right, "-", left.args[0], SUM)
        return self.infix(left, "+", right, SUM)

    def times(self, left: Node, right: Node, sign: str = "*") -> Node:
        if left.op == "negative" and not left.name:
            return self.negative(self.times(left.args[0], right, sign))
        if right.op == "negative" and not right.name:
            return self.negative(self.times(left, right.args[0], sign))
        if right is self.one or (left is self.one and sign == "*"):
            return left if right is self.one else right
        if sign == "*" and left.op == right.op == "transpose":
            return self.transpose(self.times(left.args[0], right.args[0]))
        if sign == "*" and right.op == "/" and right.args[0] is self.one:
            return self.times(left, right.args[1], "/")
        return self.infix(left, sign, right, PRODUCT)

    def power(self, base: Node, exponent: Node) -> Node:
        if exponent is self.one:
            return base
        if exponent.op == "number" and exponent.detail == Fraction(1, 2):
            return self.call("sqrt", base)
        if exponent is self.two and base.op in ("abs", "sqrt"):
            return self.power(base.args[0], exponent) if base.op == "abs" else base.args[0]
        if exponent is self.two and base.op == "length":
            return self.total(self.power(base.args[0], exponent))
        return self.node(f"{{0:{ATOM}}}**{{1:{SIGN}}}", base, exponent, op="**", precedence=POWER)

    def transpose(self, matrix: Node) -> Node:
        return matrix.args[0] if matrix.op == "transpose" else self.node(f"{{0:{ATOM}}}.T", matrix, op="transpose")

    def column(self, vector: Node) -> Node:
        """For broadcasting along rows."""
        return self.node(f"{{0:{ATOM}}}[:, None]", vector, op="column")

    def total(self, x: Node, axis: int | None = None) -> Node:
        if x.op == "transpose":
            return self.total(x.args[0], None if axis is None else 1 - axis)
        if axis is None and x.op == "total":
            return self.total(x.args[0])
        if x.op == "negative" and not x.name:
            return self.negative(self.total(x.args[0], axis))
        for weights, matrix in (x.args, x.args[::-1]) if x.op == "*" and axis is not None else ():
            if axis == 1 and weights in self.vectors and matrix.op != "column":
                return self.times(matrix, weights, "@")
            if axis == 0 and weights.op == "column" and matrix not in self.vectors:
                return self.times(weights.args[0], matrix, "@")
        along = "" if axis is None else f"{'dim' if self.is_torch else 'axis'}={axis}"
        return self.node(f"{{0:{ATOM}}}.sum({along})", x, op="total", detail=axis)

    def summed(self, x: Node, axes: tuple[int, ...] | None) -> Node:
        along = "" if axes is None else f"{'dim' if self.is_torch else 'axis'}={axes[0] if len(axes) == 1 else axes}"
        return self.node(f"{{0:{ATOM}}}.sum({along})", x, plain=False)

    def einsum(self, subscripts: str, arrays: list[Node]) -> Node:
        operands = ", ".join(f"{{{place}}}" for place in range(len(arrays)))
        template = (
            'torch.einsum("{}", {})'
            if self.is_torch
            else 'np.einsum("{}", {}' + ", optimize=True" * (len(arrays) > 1) + ")"
        )
        return self.node(template.format(subscripts, operands), *arrays, plain=False)

    def position(self, x: Node) -> Node:
        """Indices that were worked out, or given, as numbers of any type."""
        if x.plain:
            return x
        return self.node(f"{{0:{ATOM}}}.{'long()' if self.is_torch else 'astype(int)'}", x, plain=False)

    def part(self, array: Node, positions: list[Node], before: str = "") -> Node:
        places = before + ", ".join(f"{{{place + 1}}}" for place in range(len(positions)))
        return self.node(f"{{0:{ATOM}}}[{places}]", array, *positions, op="part", plain=False)

    def may_overflow(self, x: Node) -> bool:
        """Whether it may be infinite or undefined, though the inputs are finite."""
        return (
            any(node.op in MAY_OVERFLOW and not node.args[-1].plain for node in in_order([x])) or x.op in MAY_OVERFLOW
        )

    def where(self, condition: Node, value: Node, otherwise: Node) -> Node:
        self.discards |= any(node.op in MAY_OVERFLOW - {"/", "**"} for node in in_order([value, otherwise]))
        if self.is_torch and condition.plain:
            condition = self.node("torch.as_tensor({0})", condition, op="condition", plain=False)
        return self.call("where", condition, value, otherwise)

    def masked(self, condition: Node, value: Node) -> Node:
        """Not a product, since zero times infinity is no zero."""
        if value is self.one:
            return self.call("mask", condition)
        if value.op == "negative" and not value.name:
            return self.negative(self.masked(condition, value.args[0]))
        return self.where(condition, value, self.number(Fraction(0)))

    def guarded(self, nodes: list[Node], product: Callable[[list[Node]], Node], sizes: list[Node]) -> Node | None:
        """A product under a mask of a loop's index is not worked out where that fails: it may index out of range."""
        guards = [node for node in nodes if node.op == "mask" and node.args[0].plain and node.loose]
        if not guards or len(guards) == len(nodes):
            return None
        value = product([node for node in nodes if node not in guards])
        zero = self.call("zeros", self.shape(sizes)) if sizes else self.node("0.0")
        for guard in guards:
            value = self.node("({0} if {1} else {2})", value, guard.args[0], zero, plain=not sizes)
        return value

    def shape(self, sizes: list[Node]) -> Node:
        return sizes[0] if len(sizes) == 1 else self.listed(*sizes, brackets="()")

    def listed(self, *items: Node, brackets: str = "[]") -> Node:
        return self.node(brackets[0] + ", ".join(f"{{{place}}}" for place in range(len(items))) + brackets[1], *items)

    def tensor(self, x: Node) -> Node:
        return self.node("torch.as_tensor({0}, DTYPE)", x, plain=False) if self.is_torch and x.plain else x

    def call(self, name: str, *args: Node) -> Node:
        if name == "log" and (stable := self._logarithm(args[0])):
            return stable
        if name in ("max", "min") and any(arg.plain for arg in args):
            name, args = "at_least" if name == "max" else "at_most", tuple(sorted(args, key=lambda arg: arg.plain))
        if name in IN_MATH and self.is_torch and _is_counted(args[0]):
            return self.node(f"math.{name}({{0}})", *args, op=name)
        template = FORMS[name][self.is_torch] if name in FORMS else self._from_table(name)
        count = TENSORS.get(name, len(args))
        args = (*(arg if arg.op == "condition" else self.tensor(arg) for arg in args[:count]), *args[count:])
        return self.node(template, *args, op=name, precedence=PRODUCT if " * " in template else ATOM, plain=False)

    def _from_table(self, name: str) -> str:
        template = OPERATORS[name].torch if self.is_torch else OPERATORS[name].numpy
        return re.sub(r"\{(\d)\}(?=\.)", rf"{{\1:{ATOM}}}", template)

    def _logarithm(self, x: Node) -> Node | None:
        """A form of it that does not first work out what it is the logarithm of."""
        inner = x.args[0] if x.args else x
        if x.op == "exp":
            return inner
        if f"log_{x.op}" in FORMS or (x.op == "abs" and inner.op == "det"):
            return self.call("log_abs_det", *inner.args) if x.op == "abs" else self.call(f"log_{x.op}", inner)
        if x.op == "sigmoid":
            return self.negative(self.call("softplus", self.negative(inner)))
        if x.op == "-" and inner is self.one and x.args[1].op == "sigmoid":
            return self.negative(self.call("softplus", x.args[1].args[0]))
        if x.op == "+" and self.one in x.args and (other := x.args[inner is self.one]).op == "exp":
            return self.call("softplus", other.args[0])
        if x.op == "part" and inner.op in ("softmax", "sigmoid", "exp"):
            return self.node(x.template, self.call("log", inner), *x.args[1:], op="part")
        if x.op == "/" and inner.op in ("softmax", "sigmoid", "exp", "part") and (above := self._logarithm(inner)):
            return self.infix(above, "-", self.call("log", x.args[1]), SUM)
        return None


def _is_counted(x: Node) -> bool:
    """Made of numerals and sizes alone, so surely no tensor."""
    return x.op in ("number", "size") or (x.plain and bool(x.args) and all(map(_is_counted, x.args)))

"""Numbers that were rounded to the digits shown."""

from decimal import Decimal

import numpy as np

from derive.meaning.outline.steps import Step
from derive.meaning.trees import core, factors, items, unscripted
from derive.numeric.compare import Comparison
from derive.syntax.tree import EMPTY, Node

# With ≈, a number this close is loose, and not wrong.
LOOSE = 0.1
APPROXIMATELY = r"\approx"


def _last_digit(node: Node, is_rounded: bool) -> float | None:
    """The place value of the last digit of a numeral, if it shows that it may have been rounded."""
    if node.kind == "signed":
        return _last_digit(node.children[0], is_rounded)
    if node.kind == "postfix" and node.text == "%":
        return (_last_digit(node.children[0], is_rounded) or node.children[0].text.isdigit()) / 100 or None
    if node.kind == "number":
        exponent = int(Decimal(node.text).as_tuple().exponent)
        if node.text.isdigit():
            return 10.0 ** min(len(node.text) - len(node.text.rstrip("0") or "0"), 300) if is_rounded else None
        return 10.0 ** max(min(exponent, 300), -300)
    row = [factor for factor in factors(node) if factor.kind != "operator" and factor.text != r"\dots"]
    base, _, above = unscripted(row[-1]) if row else (EMPTY, EMPTY, EMPTY)
    power = above.children[0] if above.kind == "signed" else above
    if base.text == "10" and power.kind == "number" and power.text.isdigit() and len(power.text) < 3 and len(row) <= 2:
        unit = _last_digit(row[0], True) if len(row) == 2 else 1.0
        return unit and unit * 10.0 ** (int(power.text) * (-1 if above.kind == "signed" else 1))
    if len(row) == 1 and row[0] is not node:
        return _last_digit(row[0], is_rounded)
    return None


def _cells(node: Node) -> list[Node]:
    node = core(node) if core(node).kind in ("group", "matrix") else node
    if node.kind == "matrix":
        return [cell for row in node.children for cell in row.children]
    return list(items(node.children[0])) if node.kind == "group" else [node]


def _units(node: Node, is_rounded: bool) -> list[float] | None:
    cells = _cells(node)
    if not all(_last_digit(cell, True) for cell in cells):
        return None
    return [_last_digit(cell, is_rounded) or 0.0 for cell in cells]


def _has_measured_numbers(side: Node) -> bool:
    """What is worked out from `1.97e14` is rounded as a matter of course."""
    numbers = (node.text.lower() for node in side.walk() if node.kind == "number")
    return any("e" in text or ("." in text and len(text.replace(".", "").strip("0")) > 2) for text in numbers)


def allowance(step: Step, comparison: Comparison) -> float:
    """How far apart the sides may be, or 0 if what is shown is not the other side rounded or cut short."""
    example = comparison.counterexample
    if example is None:
        return 0.0
    for side, shown, exact in ((step.right, example.right, example.left), (step.left, example.left, example.right)):
        is_rounded = step.relation == APPROXIMATELY
        # In `10^3 + 10^2 = 10^3`, nothing shows that the power of ten is rounded.
        units = None if unscripted(side.node)[0].text == "10" and not is_rounded else _units(side.node, is_rounded)
        if side is step.right and side.node.text.isdigit() and _has_measured_numbers(step.left.node):
            units = [1.0]
        if units is None or len(units) != np.size(shown) or np.size(exact) != np.size(shown):
            continue
        unit, written, value = np.array(units), np.ravel(shown), np.ravel(exact)
        gap = np.abs(value - written)
        is_cut_short = (gap < unit * (1 - 1e-9)) & (np.abs(written) <= np.abs(value)) & (gap < LOOSE * np.abs(value))
        fits = (gap <= unit * (0.5 + 1e-9)) & ((gap <= np.abs(value) / 2) | (written == 0)) | is_cut_short
        if np.all(fits | (gap < 1e-12 * np.abs(value))):
            return float(gap.max() * (1 + 1e-6))
    return 0.0


def is_loose(step: Step, comparison: Comparison) -> bool:
    """Whether the sides are as close as rounded inputs, or a rough ≈, could leave them."""
    example = comparison.counterexample
    if example is None or step.relation not in ("=", APPROXIMATELY):
        return False
    if not (np.all(np.isfinite(example.left)) and np.all(np.isfinite(example.right))):
        return step.relation == APPROXIMATELY  # too large for floats, which is when an order of magnitude is given
    gap = float(np.max(np.abs(np.subtract(example.left, example.right))))
    size = float(max(np.max(np.abs(example.left)), np.max(np.abs(example.right))))
    if step.relation == APPROXIMATELY or unscripted(step.right.node)[0].text == "10":
        # Of a huge number, even the exponent is rounded.
        is_near = gap < size * (1 - 0.1 * max(size, 1.0) ** -0.01)
        is_order_of_magnitude = unscripted(step.right.node)[0].text == "10" and is_near and step.relation != "="
        return gap <= LOOSE * size or is_order_of_magnitude
    if step.right.node.text.isdigit() and size >= 1000:
        is_round = step.right.node.text.endswith("000") and gap < min(
            _last_digit(step.right.node, True) or 0, size / 20
        )
        if is_round or (gap < 1 and not np.all(np.mod(example.left, 1) == 0)):
            return True  # a large number, to the nearest whole one or to its first few digits
    sides = [{node.text for node in side.node.walk() if node.kind == "number"} for side in (step.left, step.right)]
    digits = [len(text.replace(".", "").lstrip("0")) for text in sides[0] ^ sides[1] if "." in text]
    # A decimal of two digits or more may itself be rounded; one of a single digit, such as 0.5, is exact.
    rounded = [count for count in digits if count >= 2]
    if rounded and gap <= size * min(10.0 ** (1 - min(rounded)), 0.02):
        return True
    decimals = [text.partition(".")[2] for text in sides[0] ^ sides[1] if "e" not in text.lower()]
    if len(errors := [0.5 * 0.1 ** len(places) for places in decimals if len(places) > 2]) > 1 and gap <= sum(errors):
        return True  # their errors add up, however much of their sum cancels
    inputs = (Decimal(text) for text in sides[0] - sides[1] if "." in text)
    shares = [0.5 / int("".join(map(str, own))) for one in inputs if len(own := one.as_tuple().digits) == 2]
    unit = _last_digit(step.right.node, False)
    return bool(shares and unit and gap <= size * max(shares) + unit / 2)

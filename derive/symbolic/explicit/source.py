"""A stand-in for SymPy that gives the source of each expression, in place of its value."""

from fractions import Fraction
from inspect import signature
from typing import Any

SUM, PRODUCT, POWER, ATOM = range(4)


class Source:
    """Python source, and how tightly it binds. Its operators, attributes and calls give more."""

    def __init__(
        self, text: str, binding: int = ATOM, number: Fraction | None = None, divisor: "Source | None" = None
    ) -> None:
        self._text, self._binding, self._number, self._divisor = text, binding, number, divisor

    def __repr__(self) -> str:
        return self._text

    def _within(self, binding: int) -> str:
        return self._text if self._binding >= binding else f"({self._text})"

    def __getattr__(self, name: str) -> "Source":
        if name.startswith("_"):
            raise AttributeError(name)
        return Source(f"{self._within(ATOM)}.{name}")

    def __call__(self, *arguments: Any, **named: Any) -> "Source":
        listed = [*map(_text_of, arguments), *(f"{name}={_text_of(value)}" for name, value in named.items())]
        return Source(f"{self._text}({', '.join(listed)})")

    def __getitem__(self, index: Any) -> "Source":
        return Source(f"{self._within(ATOM)}[{repr(index).strip('()')}]")

    def __add__(self, other: "Source") -> "Source":
        is_subtracted = other._text.startswith("-") and other._binding > SUM
        return Source(f"{self} - {other._text[1:]}" if is_subtracted else f"{self} + {other}", SUM)

    def __mul__(self, other: "Source") -> "Source":
        if self._number is not None and abs(self._number) == 1:
            return other if self._number > 0 else Source(f"-{other._within(PRODUCT)}", PRODUCT)
        return Source(f"{self._within(PRODUCT)} * {other._within(PRODUCT + other._text.startswith('-'))}", PRODUCT)


def _text_of(value: Any) -> str:
    if isinstance(value, Source) or not callable(value):
        return repr(value)
    names = [
        f"_{place}" if place else "_" for place in range(getattr(value, "arity", len(signature(value).parameters)))
    ]
    return f"lambda {', '.join(names)}: {value(*map(Source, names))}"


class SourceLibrary:
    """`lines` are the assignments so far, and `used` the helpers that they call."""

    def __init__(self, helpers: Any) -> None:
        self._helpers = helpers
        self.lines: list[str] = []
        self.used: set[str] = set()

    def __getattr__(self, name: str) -> Source:
        if not hasattr(self._helpers, name):
            return Source(f"sp.{name}")
        self.used.add(name)
        return Source(name)

    def assign(self, name: str, value: Source) -> Source:
        self.lines.append(f"{name} = {value}")
        return Source(name)

    def Rational(self, top: int, bottom: int) -> Source:
        text = str(top) if bottom == 1 else f"sp.Rational({top}, {bottom})"
        return Source(text, PRODUCT if text.startswith("-") else ATOM, Fraction(top, bottom))

    def Add(self, *terms: Source) -> Source:
        return sum(terms[1:], terms[0])

    def Pow(self, base: Source, exponent: Source) -> Source:
        inner = f"sp.S({base})" if base._number is not None else base._within(ATOM)
        if exponent._number is not None and exponent._number < 0:
            positive = self.Pow(base, self.Rational(*(-exponent._number).as_integer_ratio()))
            return Source(f"1 / {positive._within(POWER)}", PRODUCT, divisor=positive)
        if exponent._number in (1, Fraction(1, 2)):
            return Source(inner, ATOM) if exponent._number == 1 else Source(f"sp.sqrt({base})")
        return Source(f"{inner}**{exponent._within(ATOM)}", POWER)

    def Mul(self, *factors: Source) -> Source:
        number = Fraction(1)
        for factor in factors:
            number *= 1 if factor._number is None else factor._number
        above = [factor for factor in factors if factor._number is None and factor._divisor is None]
        below = [factor._divisor for factor in factors if factor._divisor is not None]
        if not above and not below:
            return self.Rational(*number.as_integer_ratio())
        top, bottom = (
            self._product(self.Rational(count, 1), rest)
            for count, rest in ((number.numerator, above), (number.denominator, below))
        )
        return top if bottom._number == 1 else Source(f"{top._within(PRODUCT)} / {bottom._within(POWER)}", PRODUCT)

    def _product(self, first: Source, rest: list[Source]) -> Source:
        for factor in rest:
            first *= factor
        return first

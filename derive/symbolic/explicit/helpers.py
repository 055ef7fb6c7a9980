"""What the second derivation needs beyond SymPy's own functions. A script that uses one is printed with its source."""

import sympy as sp


def array(name: str, rows: int, columns: int, **assumptions: bool) -> sp.Matrix:
    places = [f"{i}{j}" if columns > 1 else i for i in range(1, rows + 1) for j in range(1, columns + 1)]
    return sp.Matrix(rows, columns, [sp.Symbol(f"{name}_{place}", real=True, **assumptions) for place in places])


def entries(*values: sp.Expr) -> list[sp.Expr]:
    return [entry for value in values for entry in (value if value.is_Matrix else [value])]


def squares(matrix: sp.Matrix) -> sp.Expr:
    return sp.Add(*(entry**2 for entry in matrix))


def inverse(matrix: sp.Matrix) -> sp.Matrix:
    return matrix.adjugate(method="laplace") / matrix.det(method="laplace")


def by_entries(function: sp.Lambda, *matrices: sp.Matrix) -> sp.Matrix:
    return sp.Matrix(*matrices[0].shape, list(map(function, *matrices)))


def derivative(value: sp.Expr, variable: sp.Expr) -> sp.Expr:
    if value.is_Matrix and variable.is_Matrix:
        return value.jacobian(variable)
    return variable.applyfunc(value.diff) if variable.is_Matrix else value.diff(variable)


def put(value: sp.Expr, variable: sp.Expr, point: sp.Expr) -> sp.Expr:
    return value.xreplace(dict(zip(entries(variable), entries(point), strict=True)))


def unknown(name: str, *arguments: sp.Expr, by: tuple[int, ...] = ()) -> sp.Expr:
    """A function with no formula. Its partial derivatives are others, named for the arguments that they are by."""
    rule = {"fdiff": lambda call, place=1: unknown(name, *call.args, by=(*by, place))}
    return sp.Function(name + "".join(f"_d{place}" for place in sorted(by)), __dict__=rule, real=True)(
        *entries(*arguments)
    )


def collected(update: sp.Expr, variable: sp.Expr) -> sp.Matrix:
    return sp.Matrix(
        [sp.collect(sp.expand_mul(new), old) for new, old in zip(entries(update), entries(variable), strict=True)]
    )


def same(first: sp.Expr, second: sp.Expr, assumed: dict[sp.Expr, sp.Expr]) -> bool:
    gaps = ((a - b).xreplace(assumed) for a, b in zip(entries(first), entries(second), strict=True))
    return all(sp.expand(gap) == 0 or sp.expand(sp.numer(sp.together(gap))) == 0 for gap in gaps)


def same_at(first: sp.Expr, second: sp.Expr, point: dict[str, str]) -> bool:
    gaps = sp.Matrix(entries(first)) - sp.Matrix(entries(second))
    gaps = gaps.xreplace({own: sp.Float(sp.Rational(point.get(own.name, "1/3")), 60) for own in gaps.free_symbols})
    gaps = gaps.replace(
        lambda part: isinstance(part, sp.core.function.AppliedUndef),
        lambda call: sp.sin(sum(call.args) + len(call.name)) / 3 + sp.S.Half,
    )
    return all(abs(gap.evalf(60)) < 1e-40 for gap in gaps)

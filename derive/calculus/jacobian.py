"""The matrix of a linear map that is written as a formula in a probe vector."""

from derive.algebra.state import basis, chain
from derive.core import build
from derive.core.build import add, matmul, mul, transpose
from derive.core.operators import apply
from derive.core.term import ONE, Term


class _NoMatrixError(Exception):
    """The map passes through a matrix, so it has no formula of products."""


def matrix_of(term: Term, probe: Term, index: Term) -> Term:
    """M, where the vector `term` is M times the probe. `index` is free to number its columns if need be."""
    try:
        return _matrix(term, probe)
    except _NoMatrixError:
        one_column = build.substitute(term, {probe: basis(probe.rows, index)})
        return transpose(build.stack(transpose(one_column), index, probe.rows))


def _matrix(term: Term, probe: Term) -> Term:
    """A row vector counts as its column."""
    if term == probe:
        return build.identity(probe.rows)
    if term.is_matrix:
        raise _NoMatrixError
    if probe not in term.free:
        return build.zeros((term.cols if term.rows == ONE else term.rows, probe.rows))
    args = term.args
    place = next(place for place, arg in enumerate(args) if probe in arg.free)
    others = args[:place] + args[place + 1 :]
    match term.op:
        case "add":
            return add(*(_matrix(arg, probe) for arg in args))
        case "transpose":
            return _matrix(args[0], probe)
        case "mul":
            scalars = [arg for arg in others if arg.is_scalar]
            arrays = [arg if arg.is_vector else transpose(arg) for arg in others if not arg.is_scalar]
            scale = [mul(*arrays) if args[place].is_scalar else apply("diag", mul(*arrays))] if arrays else []
            inner = _matrix(args[place], probe)
            if scale and args[place].op == "add" and probe in args[place].args:  # diag(s) - s sᵀ, for a softmax
                return add(*(matmul(*scalars, *scale, part) for part in inner.args))
            return matmul(*scalars, *scale, inner)
        case "matmul" if place == len(args) - 1 and term.cols == ONE:
            return matmul(*others, _matrix(args[place], probe))
        case "matmul" if place == 0 and term.rows == ONE:
            return matmul(transpose(chain(others)), _matrix(args[0], probe))
        case "entry":
            return build.row(_matrix(args[0], probe), args[2] if args[0].rows == ONE else args[1])
        case "sum" | "expect" | "integral":
            body = _matrix(args[0], probe)
            return Term(term.op, (body, *args[1:]), None, body.shape)
        case "stack" if args[0].is_scalar:
            return build.stack(_matrix(args[0], probe), args[1], args[3])
    raise _NoMatrixError

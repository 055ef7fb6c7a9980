r"""The singular value and the eigenvalue decomposition, whose factors are named together: `X = U \Sigma V^\top`."""

from typing import NamedTuple

from derive.core.build import inverse, matmul, transpose
from derive.core.operators import apply
from derive.core.term import Term


class Decomposition(NamedTuple):
    title: str
    matrix: Term
    factors: tuple[Term, ...]
    letters: tuple[tuple[str, ...], ...]  # what each factor is usually called
    product: Term


def decomposition(factor: Term) -> Decomposition | None:
    """The one that a term is a factor of."""
    part = factor.args[0] if factor.op == "diag" else factor
    if part.op in ("left_vectors", "singular_values", "right_vectors"):
        (matrix,) = part.args
        left, right = apply("left_vectors", matrix), apply("right_vectors", matrix)
        middle = apply("diag", apply("singular_values", matrix))
        letters = (("U", "P"), (r"\Sigma", "S", "D"), ("V", "Q"))
        product = matmul(left, middle, transpose(right))
        return Decomposition("singular value decomposition", matrix, (left, middle, right), letters, product)
    if part.op in ("eigenvectors", "eigenvalues"):
        (matrix,) = part.args
        vectors, middle = apply("eigenvectors", matrix), apply("diag", apply("eigenvalues", matrix))
        names = (("Q", "V", "U"), (r"\Lambda", "D"))
        product = matmul(vectors, middle, inverse(vectors))
        return Decomposition("eigenvalue decomposition", matrix, (vectors, middle), names, product)
    return None

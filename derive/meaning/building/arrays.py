"""The terms for norms, bars, inner products and literal arrays."""

from dataclasses import replace
from fractions import Fraction

from derive.core import build
from derive.core.operators import apply, total
from derive.core.term import INFINITY, ONE, TWO, ZERO, Term
from derive.errors import UnsupportedError
from derive.meaning import choices
from derive.meaning.building import arithmetic, names
from derive.meaning.building.builder import Builder
from derive.meaning.drafting.draft import ALL, Bars, Draft, Run


def build_filler(builder: Builder, draft: Draft) -> Term:
    rows, *cols = builder.terms(draft) or [builder.new_size()]
    if draft.data == "identity":
        return build.identity(rows)
    return (build.ones if draft.data == "ones" else build.zeros)((rows, cols[0] if cols else ONE))


def build_basis(builder: Builder, draft: Draft) -> Term:
    return build.column(build.identity(builder.new_size()), builder.scalar(draft.args[0], "an index"))


def build_pick(builder: Builder, draft: Draft) -> Term:
    return names.pick(builder, builder.term(draft.args[0]), draft.args[1:])


ANY_ORDER = build.sym("order of the norm")


def build_norm(builder: Builder, draft: Draft) -> Term:
    bars: Bars = draft.data
    term = builder.term(draft.args[0])
    if bars.kind == "weighted":
        return build.sqrt(_weighted_square(builder, term, builder.term(draft.args[1])))
    if draft.args[1].data == ZERO and not builder.reading.is_asked:  # the gradient of a count would mislead
        return total(apply("abs", apply("sign", term)))
    if term.is_scalar:
        return apply("abs", term)
    if draft.args[1] is ALL and (not bars.kind or (bars.kind == "nuclear" and not term.is_matrix)):
        return _plain_norm(builder, term, bool(bars.kind), bars.has_a_dual)
    if bars.kind in ("nuclear", "spectral", "mixed") and not term.is_matrix:
        raise UnsupportedError("this kind of norm is known only for a matrix")
    if draft.args[1] is ALL:
        return apply(bars.kind, term) if bars.kind in ("nuclear", "spectral") else apply("norm", term, TWO)
    order, *outer = (builder.scalar(arg, "the order of a norm") for arg in draft.args[1:])
    if outer:
        builder.reading.remarks["the first order of a mixed norm as that of each row"] = None
        return apply("norm", _norms_of_rows(term, order), outer[0])
    if order == ZERO:
        raise UnsupportedError("the L0 norm is not known to derive; write it as a sum of indicators")
    if term.is_matrix and order == TWO:
        is_frobenius = builder.choose(choices.NAMED_FROBENIUS if bars.is_written_out else choices.FROBENIUS)
        return apply("norm", term, TWO) if is_frobenius else apply("spectral", term)
    if term.is_matrix and order in (ONE, INFINITY):
        is_said = builder.knowledge.has_said("induced")
        if is_said != builder.choose(choices.NORM_OF_ENTRIES if is_said else choices.INDUCED_NORM):
            return apply("norm", _norms_of_rows(term if order == INFINITY else build.transpose(term), ONE), INFINITY)
    elif term.is_matrix:
        builder.traits.add(choices.Trait.FOREIGN_WORD)  # it may be the induced norm
    return apply("norm", term, order)


def _plain_norm(builder: Builder, term: Term, is_dual: bool, has_a_dual: bool) -> Term:
    """The one that the prose has named. Any norm is tried as a p-norm, whose dual has the conjugate order."""
    if term.is_matrix:
        is_said = builder.knowledge.setting("matrix norm") == "spectral" or _has_a_dimension(builder, term)
        is_spectral = is_said != builder.choose(choices.PLAIN_FROBENIUS if is_said else choices.PLAIN_SPECTRAL)
        return apply("spectral", term) if is_spectral else apply("norm", term, TWO)
    said = builder.knowledge.setting("vector norm") or ("any" if has_a_dual else "2")
    if said == "2" or term.is_tensor or builder.choose(choices.EUCLIDEAN):
        return apply("norm", term, TWO)
    if said != "any":
        return apply("norm", term, ONE if (said == "1") != is_dual else INFINITY)
    builder.reading.remarks["any norm as a p-norm"] = None
    builder.facts += (build.rel(ANY_ORDER, ">", build.num(Fraction(5, 4))), build.rel(ANY_ORDER, "<", build.num(5)))
    return apply("norm", term, build.div(ANY_ORDER, build.sub(ANY_ORDER, ONE)) if is_dual else ANY_ORDER)


def _has_a_dimension(builder: Builder, matrix: Term) -> bool:
    r"""The Frobenius norm of `I - \eta H` grows with its size, so nobody bounds it; but a penalty is differentiated."""
    is_a_penalty = builder.reading.is_asked or bool(builder.variables) or choices.Trait.DERIVATIVE in builder.traits
    is_said = builder.knowledge.setting("matrix norm") or builder.knowledge.has_said("frobenius")
    return "identity" in matrix.ops and not (is_a_penalty or is_said)


def _norms_of_rows(matrix: Term, order: Term) -> Term:
    index = build.fresh_index(matrix.free | matrix.rows.free | matrix.cols.free)
    return build.stack(apply("norm", build.row(matrix, index), order), index, matrix.rows)


def _weighted_square(builder: Builder, vector: Term, weights: Term) -> Term:
    if not vector.is_vector or not builder.sizes.match(weights, build.identity(vector.rows)):
        raise UnsupportedError("the matrix of this norm does not fit its vector")
    vector, weights = map(builder.sizes.resolve, (vector, weights))
    matrix = weights.args[0] if weights.op == "inverse" else weights
    if matrix.op == "sym" and builder.body_of(matrix) is None:  # or it would give no norm
        builder.facts.append(
            build.has_property(matrix, "positive semidefinite" if matrix is weights else "positive definite")
        )
    return build.matmul(build.transpose(vector), weights, vector)


def build_bars(builder: Builder, draft: Draft) -> Term:
    bars: Bars = draft.data
    term = builder.term(draft.args[0])
    if term.is_scalar or term.is_tensor:
        return apply("abs", term)
    if not term.is_matrix:
        return apply("abs", term) if bars.by_entry != builder.choose(choices.BARS) else apply("norm", term, TWO)
    is_either = bars.by_entry or bars.has_entrywise_company
    if bars.by_entry != builder.choose(choices.BARS if is_either else choices.ABSOLUTE_ENTRIES):
        return apply("abs", term)
    term = builder.sizes.square(term)
    return apply("det" if term.rows == term.cols else "abs", term)


def build_inner(builder: Builder, draft: Draft) -> Term:
    left, right = arithmetic.conform(builder, builder.terms(draft))
    if left.shape != right.shape:
        message = f"{build.describe(left.shape)} and {build.describe(right.shape)} have no inner product"
        raise builder.misfit(message, left, right)
    if left.is_tensor:
        raise UnsupportedError("write the inner product of arrays of three axes as a sum")
    product = build.dot(left, right) if left.rows != ONE else build.matmul(left, build.transpose(right))
    return product if product.is_scalar else apply("trace", product)


def build_kron(builder: Builder, draft: Draft) -> Term:
    left, right = builder.terms(draft)
    if not (left.is_matrix and right.is_matrix):
        builder.traits.add(choices.Trait.FOREIGN_WORD)  # some write an outer or entrywise product so
    return apply("kron", left, right)


def build_mode(builder: Builder, draft: Draft) -> Term:
    r"""`G \times_2 B` multiplies the second axis of G by B."""
    (array, matrix), axis = builder.terms(draft), draft.data - 1
    if (
        not 0 <= axis < len(array.shape)
        or not matrix.is_matrix
        or not builder.sizes.unify(array.shape[axis], matrix.cols)
    ):
        raise builder.misfit(
            f"{build.describe(matrix.shape)} does not fit axis {draft.data} of this array", array, matrix
        )
    array, matrix = map(builder.sizes.resolve, (array, matrix))
    return apply("mode_product", array, matrix, build.num(draft.data))


def build_list(builder: Builder, draft: Draft) -> Term:
    """A list is a column, whether or not it is transposed."""
    cells = builder.terms(draft)
    if not all(cell.is_scalar or (cell.is_vector and draft.data.is_stacked) for cell in cells):
        raise UnsupportedError("a list of arrays can be stacked in more than one way; write it as a bmatrix")
    builder.lists.append(build.blocks([[cell] for cell in cells]))
    return builder.lists[-1]


def build_run(builder: Builder, draft: Draft) -> Term:
    run: Run = draft.data
    indices = [build.sym(text) for text in run.letters]
    counts = [builder.new_size() if one is ALL else builder.scalar(one, "a length") for one in draft.args[1:]]
    if not indices:
        column = build.mul(builder.scalar(draft.args[0], "an entry"), build.ones((builder.new_size(), ONE)))
    elif len(indices) > 1:
        with builder.binding(dict(zip(run.letters, indices, strict=True))):
            builder.ranges.update(zip(indices, counts, strict=True))
            return build.tabulate(builder.scalar(draft.args[0], "an entry"), *zip(indices, counts, strict=True))
    else:
        with builder.binding({run.letters[0]: indices[0]}, counts[0]):
            cell = builder.term(draft.args[0])
        if run.has_columns and cell.is_vector:
            run = replace(run, is_across=True, is_listed=False)
        cell = build.transpose(cell) if run.is_across else cell
        if cell.rows != ONE:
            raise UnsupportedError("cannot tell how these arrays are stacked")
        column = build.stack(cell, indices[0], counts[0])
    builder.lists += [column] * run.is_listed
    return build.transpose(column) if run.is_across and not run.is_turned else column


def build_matrix(builder: Builder, draft: Draft) -> Term:
    """A block's height is that of its row, its width that of its column, and a bare 0 takes both."""
    flat = builder.terms(draft)
    cells = [flat[start : start + draft.data] for start in range(0, len(flat), draft.data)]
    heights = [next((cell.rows for cell in row if cell.rows != ONE), ONE) for row in cells]
    widths = [next((cell.cols for cell in column if cell.cols != ONE), ONE) for column in zip(*cells, strict=True)]
    for row, height in zip(cells, heights, strict=True):
        for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
            if cell.op == "zeros" or cell == ZERO:
                row[place] = build.zeros((height, width))
            elif not builder.sizes.match(cell, build.zeros((height, width))):
                raise UnsupportedError("the blocks of this matrix do not fit; declare their shapes")
    return build.blocks([[builder.sizes.resolve(cell) for cell in row] for row in cells])


def build_cases(builder: Builder, draft: Draft) -> Term:
    branches = builder.terms(draft)
    branches[::2] = arithmetic.conform(builder, branches[::2])
    return build.cases(*branches)


def build_relation(builder: Builder, draft: Draft) -> Term:
    left, right = arithmetic.conform(builder, builder.terms(draft))
    if draft.data == "event":
        builder.facts.append(build.has_property(left, "binary"))
        return build.rel(left, "=", right)
    return build.rel(left, draft.data, right)

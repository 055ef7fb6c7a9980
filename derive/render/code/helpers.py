"""The functions that generated code may need, for NumPy and for PyTorch."""

from derive.core.operators import OPERATORS

_LOG_DET = """def log_det(a):
    sign, size = LIBRARY.linalg.slogdet(a)
    return size + LIBRARY.log(sign)"""
_REAL = '''def real(*arrays):
    """Whole numbers, which would wrap round, become floats."""
'''
_SOURCES = (
    (
        _REAL + '    return [x if x.dtype.kind == "f" else x.astype(float) for x in map(np.asarray, arrays)]',
        _REAL + "    dtype = next((x.dtype for x in arrays if x.is_floating_point()), torch.get_default_dtype())\n"
        "    return [x if x.is_floating_point() else x.to(dtype) for x in arrays]",
    ),
    *(operator.helpers for operator in OPERATORS.values() if any(operator.helpers)),
    ("def log_softmax(z):\n    return z - np.logaddexp.reduce(z, axis=-1, keepdims=True)", ""),
    (_LOG_DET.replace("LIBRARY", "np"), _LOG_DET.replace("LIBRARY", "torch")),
)
HELPERS = {max(sources).removeprefix("def ").partition("(")[0]: sources for sources in _SOURCES}

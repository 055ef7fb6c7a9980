"""What leaves this package is a DeriveError, whatever went wrong inside."""

from collections.abc import Iterator
from contextlib import contextmanager

from derive.errors import DeriveError, LimitError
from derive.numeric.arithmetic.values import UndefinedError


@contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except DeriveError:
        raise
    except UndefinedError as error:
        raise DeriveError(f"this has no value at the given point: {error}") from error
    except (RecursionError, MemoryError) as error:
        raise LimitError("this is too large, or nested too deeply, to work out") from error
    except Exception as error:
        raise DeriveError(f"internal error in working out numbers ({type(error).__name__}: {error})") from error

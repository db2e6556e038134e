"""How this package is compiled: many inner functions, and a few cached entry points."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_njit: Any = numba.njit  # its type stubs lack these options

# Nothing here allocates, so reference counting (_nrt) would only cost time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def compiled(function: Function) -> Function:
    """For functions that only compiled code calls. Calling one from Python would crash."""
    return cast(Function, _njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """For a function that Python calls. It is cached on disk, with all that it calls."""
    return _cached(function, nogil=True, **_OPTIONS)


def allocating_entry_point(function: Function) -> Function:
    """The same, for one that makes or slices arrays."""
    return _cached(function)


def _cached(function: Function, **options: Any) -> Function:
    # Numba notices edits to the function's own file only. It names the cache after the
    # function, so a digest in that name keeps stale code from running. It is of the function's
    # package, and of this one, which says how it is compiled.
    folders = {Path(__file__).parent, Path(inspect.getfile(function)).parent}
    paths = sorted(path for folder in folders for path in folder.glob("*.py"))
    sources = b"".join(path.read_bytes() for path in paths)
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    return cast(Function, _njit(cache=True, **options)(function))

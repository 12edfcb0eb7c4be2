"""The decorators that compile a Python function with numba and keep it in our cache.

numba's own cache misses changes in a callee's file, needs a writable install folder and can mix up entries that two
processes write at once, so kernels use `core.cache` instead.
"""

import pickle
import sys
from collections.abc import Callable
from typing import Any, cast

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, compiler, serialize
from numba.core.runtime import rtsys
from numba.core.typing import Signature

from neuroevo.core import cache

Integer = int | np.integer
"""In a kernel, a whole number of any width or sign."""
Intrinsic = tuple[Signature, Callable[..., ir.Value]]
"""What an `intrinsic` returns: the types of a call, and the function that writes its code."""


def intrinsic(typing: Callable[..., Intrinsic | None]) -> Any:
    """numba's decorator for a function that is written as LLVM code, and can be called only from kernels."""
    return numba.extending.intrinsic(typing)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that allocates no arrays: it counts no references, which makes slices and calls free."""
    return _compiled(function, allocates=False)


def allocating_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that makes arrays. It and a `kernel` may call each other, if no array is returned."""
    return _compiled(function, allocates=True)


def _compiled[Function: Callable[..., object]](function: Function, *, allocates: bool) -> Function:
    # A call passes every array as seven or more words, which would double a learner's time, so kernels are inlined.
    options: dict[str, Any] = {"forceinline": not allocates, "_nrt": allocates, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def _fingerprint(function: Callable[..., object], seen: set[object]) -> list[str]:
    """What the machine code depends on: the files of the function and its callees, and the constants they read."""
    seen.add(function)
    parts = [cache.source_key(function.__code__.co_filename)]
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        callee = getattr(value, "py_func", None) or getattr(value, "_defn", None)
        if callee is not None and callee not in seen:
            parts += _fingerprint(callee, seen)
        elif isinstance(value, int | float | tuple):
            parts.append(repr(value))
    return parts


class _KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function

    def entry(self, signature: object, codegen: Any) -> str:
        versions = numba.__version__, sys.version, cache.source_key(__file__), codegen.magic_tuple()
        name = self.function.__name__
        return f"{name}-{cache.key(versions, str(signature), _fingerprint(self.function, set()))}"

    def load_overload(self, sig: object, target_context: Any) -> compiler.CompileResult | None:
        payload = cache.read(self.entry(sig, target_context.codegen()))
        if payload is None:
            cache.announce_compiling()
            return None
        # Only the runtime that cached code calls. numba's `refresh` would also load its compiler, in 0.2 s.
        rtsys.initialize(target_context)
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: object, data: Any) -> None:
        if not data.library.has_dynamic_globals:
            cache.write(self.entry(sig, data.codegen), serialize.dumps(data._reduce()))


@intrinsic
def copy_into(typing: object, target: numba.types.Array, source: numba.types.Array) -> Intrinsic | None:
    """In a kernel, `target[:] = source` for contiguous arrays of one type and size, without numba's slow checks."""
    if target.layout != "C" or source.layout != "C" or target.dtype != source.dtype:
        return None

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        to, of = (context.make_array(t)(context, builder, a) for t, a in zip(signature.args, arguments, strict=True))
        cgutils.raw_memmove(builder, to.data, of.data, to.nitems, to.itemsize)
        return context.get_dummy_value()

    return numba.none(target, source), emit

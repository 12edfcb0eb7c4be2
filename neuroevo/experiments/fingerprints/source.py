"""A hash of the user's functions and the values that they can read.

Comments, docstrings, layout, the names of local variables and the file's place do not count. Folders keep these
hashes, so whoever changes what goes into them, here or in `Reach`, must raise `SCHEME`.
"""

import decimal
import dis
import enum
import fractions
import hashlib
import inspect
import os
import re
import sys
from collections.abc import Iterator
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import torch

from neuroevo.core import cache
from neuroevo.engine.hidden.reach import (
    ATTRIBUTE,
    CLOSED_OVER,
    CONSTRUCTORS,
    FRAMEWORKS,
    GLOBAL,
    MEMBER,
    OF_LAYER,
    Place,
    Reach,
    plain_bytes,
)
from neuroevo.experiments.fingerprints.incidental import incidental_names

SCHEME = 2
BY_NAME = (ATTRIBUTE, GLOBAL, CLOSED_OVER, MEMBER, OF_LAYER)
WITHOUT_EFFECT = {"NOP", "RESUME", "EXTENDED_ARG"}
TOLD_BY_REPR = range | slice | enum.Enum | fractions.Fraction | decimal.Decimal | torch.dtype | np.dtype


def source_hash(reach: Reach, *, exact: bool) -> str:
    """Unless `exact`, it leaves out what may differ on another processor or with another release of a library."""
    return cache.key([(place.path, _described(reach, place, exact)) for place in _constant_places(reach, exact)])


def _constant_places(reach: Reach, exact: bool) -> Iterator[Place]:
    """Not caches, counters, what is only logged, the time at which it was made and the like, nor their parts."""
    modules = {place.name for place in reach.places if inspect.ismodule(place.value)}  # np.append changes no `np`
    changing = {name for name in reach.mentioned - modules if reach.is_changed(name)}
    changing.update(*map(incidental_names, _source_files(reach)))
    unread = _unread_attributes(reach)
    for place in reach.places:
        if place.path in unread:
            continue
        unmentioned = [key for key in place.keys(ATTRIBUTE) if key not in reach.mentioned]
        is_private = any(key.startswith("_") for key in unmentioned) if exact else bool(unmentioned)
        is_logged = reach.is_only_written(place.name) and reach.first_bytes(place.value) is not None
        if not (place.in_library or is_private or is_logged or changing.intersection(place.keys(*BY_NAME))):
            yield place


def _source_files(reach: Reach) -> set[str]:
    """Of the user's code, and of others' classes that it holds, such as a wrapper that notes when it began."""
    modules = {str(type(place.value).__module__) for place in reach.places if not place.in_library}
    known = FRAMEWORKS | sys.stdlib_module_names
    others = [sys.modules.get(name) for name in modules if name.partition(".")[0] not in known]
    return {code.co_filename for code in reach.code} | {getattr(each, "__file__", None) or "" for each in others}


def _unread_attributes(reach: Reach) -> set[tuple[Any, ...]]:
    """The paths of the plain values and file names that one of the user's objects holds, and play never reads."""
    values, unread = {place.path: place.value for place in reach.places}, set()
    for path, value in values.items():
        (way, name), kind = path[-1], type(values.get(path[:-1]))
        is_data = way == ATTRIBUTE and (isinstance(value, os.PathLike) or reach.first_bytes(value) is not None)
        if is_data and reach.is_own(kind) and not reach.may_be_read_unseen(name):
            constructors = {f"{base.__qualname__}.{each}" for base in kind.__mro__ for each in CONSTRUCTORS}
            played = [names for code, names in reach.code.items() if code.co_qualname not in constructors]
            if not any(name in names.read for names in played):
                unread.add(path)
    return unread


def _described(reach: Reach, place: Place, exact: bool) -> Any:
    value = place.value
    if reach.is_large(value):
        return hashlib.sha256(reach.first_bytes(value) or b"").hexdigest()
    if isinstance(value, FunctionType) and reach.is_own(value):
        return _instructions(value.__code__)
    if isinstance(value, torch.Tensor) and value.requires_grad and not place.is_global:
        return tuple(value.shape)  # its values are evolved
    if isinstance(value, torch.jit.ScriptModule | torch.jit.ScriptFunction) and exact:
        return _script(value)
    is_named = inspect.isclass(value) or inspect.ismodule(value) or inspect.isroutine(value)
    return None if reach.is_own(value) and (is_named or not isinstance(value, enum.Enum)) else contents(value, exact)


def contents(value: Any, exact: bool) -> Any:
    """Of data. Anything else is known by its name, or else by that of its class."""
    if (plain := plain_bytes(value)) is not None:
        return hashlib.sha256(plain).hexdigest()
    if isinstance(value, torch.Tensor):
        dense = value.detach().cpu().to_dense()
        return str(value.dtype), contents((dense.float() if dense.dtype == torch.bfloat16 else dense).numpy(), exact)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        counts = exact or value.dtype.kind not in "fc"
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest() if counts else None
    if isinstance(value, os.PathLike):
        return PurePath(value).name
    if isinstance(value, TOLD_BY_REPR):
        return repr(value)
    has_a_name = inspect.isclass(value) or inspect.ismodule(value) or inspect.isroutine(value)
    return getattr(value if has_a_name or isinstance(value, np.ufunc) else type(value), "__name__", "")


def _script(scripted: Any) -> Any:
    """The code as TorchScript prints it, and the plain attributes that it names."""
    is_module = isinstance(scripted, torch.jit.ScriptModule)
    methods = [scripted._c._get_method(name) for name in scripted._c._method_names()] if is_module else [scripted]
    code = re.sub(r"__torch__[\w.]*", "", "".join(method.code for method in methods))
    return code, [plain_bytes(getattr(scripted, name, None)) for name in re.findall(r"self\.(\w+)", code)]


def _instructions(code: CodeType) -> list[Any]:
    kept = [each for each in dis.get_instructions(code) if each.opname not in WITHOUT_EFFECT]
    offsets = [each.offset for each in kept]

    def argument(instruction: dis.Instruction) -> Any:
        if instruction.opcode in dis.hasconst:
            constant = code.co_consts[instruction.arg or 0]
            return _instructions(constant) if inspect.iscode(constant) else contents(constant, exact=True)
        if instruction.opcode in dis.hasjrel:
            return int(np.searchsorted(offsets, instruction.argval))
        return instruction.argval if instruction.opcode in dis.hasname else instruction.arg

    return [(each.opname, argument(each)) for each in kept]

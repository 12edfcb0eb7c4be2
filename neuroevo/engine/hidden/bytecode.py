"""The names that a function reads and changes, from its bytecode, so that branches not yet taken count too."""

import dis
import functools
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from neuroevo.engine.hidden.logs import logging_lines

CHANGING_METHODS = {"append", "appendleft", "add", "clear", "extend", "insert", "update", "__setitem__"}
TAKING_METHODS = {"pop", "popleft", "popitem", "setdefault", "add_", "sub_", "mul_", "copy_", "fill_", "zero_"}
"""These change their object too, but also give its contents."""

_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_SUPER_ATTR", "IMPORT_FROM"}
_STORES = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "DELETE_ATTR"}
ITEM_STORES = {"STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"}


class Names(NamedTuple):
    """Of globals, closed-over variables and attributes, in a function and those nested in it."""

    lines: dict[str, int]  # where each is first mentioned
    globals: tuple[str, ...]
    imports: tuple[str, ...]
    changed: frozenset[str]  # assigned, or changed in place
    read: frozenset[str]  # for more than to change it, as `calls += 1` and `log.append(x)` do, or to log it
    carried: frozenset[str]  # read, other than as an attribute of `self` that the same call has surely assigned
    logged: frozenset[str]
    logging_lines: frozenset[int]


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    lines: dict[str, int] = {}
    found: dict[str, list[str]] = {"LOAD_GLOBAL": [], "IMPORT_NAME": []}
    changed, read, carried, logged = (set[str]() for _ in range(4))
    logging = logging_lines(code.co_filename)
    for part in nested_code(code):
        loads: list[dis.Instruction] = []
        instructions = list(dis.get_instructions(part))
        statements = {_span(each)[:2] for each in instructions if each.opname == "POP_TOP"}
        for each in instructions:
            name, line = each.argval, _span(each)[0] or part.co_firstlineno
            found.get(each.opname, []).append(name)
            may_name_an_attribute = each.opname == "LOAD_CONST" and isinstance(name, str) and name.isidentifier()
            if each.opname in _LOADS | _STORES or may_name_an_attribute:
                lines[name] = min(line, lines.get(name, line))
            gives_a_sum = name == "add" and _span(each)[:2] not in statements  # a tensor's, and not a set's
            if not gives_a_sum and (target := _changed_by(each, loads)):
                changed.add(target.argval)
                if name not in TAKING_METHODS:
                    loads.remove(target)
            if each.opname in _STORES and (each.opname != "STORE_DEREF" or name in code.co_freevars):
                changed.add(name)
            if each.opname in _LOADS or may_name_an_attribute:
                loads.append(each)
        for each in loads:
            (logged if _span(each)[0] in logging else read).add(each.argval)
        fresh = _fresh_loads(part, instructions)
        carried.update(each.argval for each in loads if _span(each)[0] not in logging and each.offset not in fresh)
    named = tuple(found["LOAD_GLOBAL"]), tuple(found["IMPORT_NAME"])
    return Names(lines, *named, frozenset(changed), frozenset(read), frozenset(carried), frozenset(logged), logging)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from nested_code(constant)


def _fresh_loads(code: CodeType, instructions: list[dis.Instruction]) -> set[int]:
    """The offsets of the loads of `self.x` that no way through the code reaches without passing `self.x = ...`."""
    this = code.co_varnames[0] if code.co_argcount else None
    stores = [each.argval for each in instructions if each.opname.startswith(("STORE_FAST", "STORE_DEREF"))]
    if code.co_exceptiontable or any(this in _variables(each) for each in stores):
        return set()
    assigned, fresh, furthest_jump = set[str](), set[int](), 0
    for before, each in itertools.pairwise(instructions):
        if before.opcode in dis.hasjrel:
            furthest_jump = max(furthest_jump, before.argval)
        is_variable = "LOAD_FAST" in before.opname or before.opname == "LOAD_DEREF"
        if is_variable and _variables(before.argval)[-1] == this and not each.is_jump_target:
            if each.opname == "STORE_ATTR" and furthest_jump < each.offset:
                assigned.add(each.argval)
            elif each.opname == "LOAD_ATTR" and each.argval in assigned:
                fresh.add(each.offset)
    return fresh


def _variables(argument: str | tuple[str, ...]) -> tuple[str, ...]:
    """One instruction may name two."""
    return argument if isinstance(argument, tuple) else (argument,)


def _changed_by(instruction: dis.Instruction, loads: list[dis.Instruction]) -> dis.Instruction | None:
    """The load of what the instruction changes: `x` in `x += 1`, `a.x[i] = 1` or `x.append(1)`."""
    span = _span(instruction)
    is_call = instruction.opname == "LOAD_ATTR"
    if instruction.opname in ITEM_STORES or (is_call and instruction.argval in CHANGING_METHODS | TAKING_METHODS):
        return next((load for load in reversed(loads) if _span(load)[:2] == span[:2] and span[1] is not None), None)
    if instruction.opname in _STORES:
        return next(
            (load for load in reversed(loads) if (_span(load), load.argval) == (span, instruction.argval)), None
        )
    return None


def _span(instruction: dis.Instruction) -> tuple[int | None, int | None, int | None]:
    at = instruction.positions or dis.Positions()
    return at.lineno, at.col_offset, at.end_col_offset

"""Tells `RandomState(0)` from `RandomState()`. Both ask the system for a seed, which the first then throws away."""

import ast
import itertools
import linecache
from types import FrameType


def is_seeding(frame: FrameType) -> bool:
    """Whether the call that the frame is making is that of a `RandomState` with a seed."""
    match _running_expression(frame):
        case ast.Call(ast.Name("RandomState") | ast.Attribute(attr="RandomState"), arguments, keywords):
            return any(_known(seed, frame) is not None for seed in (*arguments, *(each.value for each in keywords)))
    return False


def _running_expression(frame: FrameType) -> ast.expr | None:
    first, last, start, end = next(itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    line = linecache.getline(frame.f_code.co_filename, first or 0)
    try:
        return ast.parse(line.encode()[start:end], mode="eval").body if first == last else None
    except SyntaxError:
        return None


def _known(expression: ast.expr, frame: FrameType) -> object:
    """Its value, or 0 for any number. None if only running it would tell."""
    match expression:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return frame.f_locals.get(name, frame.f_globals.get(name))
        case ast.Attribute(owner, name):
            return getattr(_known(owner, frame), name, None)
        case ast.BinOp() | ast.Call(ast.Name("int")):
            return 0
    return None

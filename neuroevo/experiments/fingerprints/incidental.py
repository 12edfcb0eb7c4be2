"""The variables in a source file that tell when or where it runs, and so differ each time without any edit."""

import ast
import functools
import linecache
from collections.abc import Iterator

INCIDENTAL_CALLS = {
    *(f"{name}{unit}" for name in ("time", "monotonic", "perf_counter", "process_time") for unit in ("", "_ns")),
    *("now", "utcnow", "today", "ctime", "asctime", "strftime", "localtime", "gmtime", "default_timer"),
    *("getpid", "getppid", "get_ident", "current_process", "gethostname", "getcwd", "cwd", "id"),
    *("uuid1", "uuid4", "token_hex", "token_urlsafe", "gettempdir", "mkdtemp", "mkstemp", "mktemp"),
    *("TemporaryDirectory", "NamedTemporaryFile"),
}
PASSING_ON = {
    *("str", "int", "float", "round", "repr", "hex", "format", "join", "replace"),
    *("Path", "abspath", "resolve", "with_suffix", "joinpath", "isoformat", "timestamp"),
}
"""Calls that only put such a value in another form. What any other makes of it, such as a file's contents, counts."""


def incidental_names(file: str) -> frozenset[str]:
    """Of attributes and globals, as in `self.log = f"{tempfile.mkdtemp()}/log"`. Empty without the source."""
    return _incidental_names("".join(linecache.getlines(file)))


@functools.lru_cache(maxsize=64)
def _incidental_names(source: str) -> frozenset[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return frozenset()
    assignments, found = list(_assignments(tree, "")), set[str]()
    while new := {name for name, value, scope in assignments if _is_incidental(value, scope, found)} - found:
        found |= new
    others = [(name, value) for name, value, scope in assignments if not _is_incidental(value, scope, found)]
    also_settings = {name for name, value in others if not isinstance(value, ast.Constant) or value.value}
    return frozenset(name.removeprefix(".") for name in found - also_settings)


def _assignments(node: ast.AST, scope: str) -> Iterator[tuple[str, ast.expr, str]]:
    """Each name with its value and scope. An attribute's begins with a dot, and a local variable's with its scope."""
    match node:
        case ast.FunctionDef():
            scope = f"{node.lineno}:"
        case ast.Assign(targets, value):
            yield from ((name, part, scope) for target in targets for name, part in _paired(target, value, scope))
        case ast.AnnAssign(target, _, ast.expr() as value):
            yield from ((name, part, scope) for name, part in _paired(target, value, scope))
    for child in ast.iter_child_nodes(node):
        yield from _assignments(child, scope)


def _paired(target: ast.expr, value: ast.expr, scope: str) -> list[tuple[str, ast.expr]]:
    match target:
        case ast.Name(name):
            return [(scope + name, value)]
        case ast.Attribute(attr=name):
            return [(f".{name}", value)]
        case ast.Tuple(items):
            parts = value.elts if isinstance(value, ast.Tuple) else [value] * len(items)
            return [pair for item, part in zip(items, parts, strict=False) for pair in _paired(item, part, scope)]
    return []


def _is_incidental(value: ast.AST, scope: str, known: set[str]) -> bool:
    match value:
        case ast.Name(name):
            return name in known or scope + name in known
        case ast.Attribute(attr=name) if f".{name}" in known:
            return True
        case ast.Call(ast.Attribute(ast.Name("self"))) | ast.Dict() | ast.List() | ast.Tuple() | ast.Lambda():
            return False
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name not in PASSING_ON:
            return name in INCIDENTAL_CALLS
    return any(_is_incidental(child, scope, known) for child in ast.iter_child_nodes(value))

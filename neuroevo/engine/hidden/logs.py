"""The lines of a source file that only log or print, and so may read the clock or a counter without harm."""

import ast
import functools
import linecache
from collections.abc import Iterable

LOGGING_CALLS = {"print", "debug", "info", "warning", "warn", "error", "exception", "critical", "log", "add_scalar"}


def logging_lines(file: str) -> frozenset[int]:
    """Empty if the source is not to be had."""
    return _logging_lines("".join(linecache.getlines(file)))


@functools.lru_cache(maxsize=64)
def _logging_lines(source: str) -> frozenset[int]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return frozenset()
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    logging = {node for each in statements if _only_logs(each) for node in ast.walk(each)}
    for function in statements:
        if isinstance(function, ast.FunctionDef):
            logging.update(_assignments_for_logs(function, logging))
    shared = {each.lineno for each in statements if each not in logging}  # as in `if done: print(x); x = 0`
    lambdas = [node for node in logging if isinstance(node, ast.Lambda)]  # as in `print(evolve(fitness=lambda ...))`
    return _lines(each for each in statements if each in logging) - shared - _lines(lambdas)


def _lines(nodes: Iterable[ast.stmt | ast.expr]) -> frozenset[int]:
    return frozenset(line for node in nodes for line in range(node.lineno, (node.end_lineno or node.lineno) + 1))


def _only_logs(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name in LOGGING_CALLS
        case ast.If(body=body, orelse=otherwise):
            return all(map(_only_logs, body + otherwise))
    return False


def _assignments_for_logs(function: ast.FunctionDef, logging: set[ast.AST]) -> set[ast.AST]:
    """Those like `began = time.time()`, to a local variable that is only logged."""
    nodes, found = list(ast.walk(function)), set[ast.AST]()
    outer = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    for node in reversed(nodes):
        match node:
            case ast.Assign(targets=[ast.Name(name) as target]) if name not in outer:
                uses = [each for each in nodes if isinstance(each, ast.Name) and each.id == name and each is not target]
                if uses and all(each in logging or each in found for each in uses):
                    found.update(ast.walk(node))
    return found

"""All that a user's code can get at: attributes, globals, closures and defaults, and the functions among them."""

import collections
import functools
import inspect
import linecache
import marshal
import sys
import sysconfig
from annotationlib import Format, get_annotations
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CellType, CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from neuroevo.engine.hidden.bytecode import Names, names_in, nested_code

NETWORK_ENTRIES = {"forward", "initial_memory"}
WORLD_ENTRIES = {"reset", "observe", "step", "solved"}
"""And `fitness`, unless the job has a function in its place."""

FRAMEWORKS = {"neuroevo", "torch", "numpy", "evotorch", "gymnasium"}
INTERFACES = {"object", "ABC", "Generic", "tuple", "Enum", "World", "Module"}
"""Base classes that call nothing of a subclass but its documented methods."""

CALLED_BY_SYNTAX = {"__call__", "__getattr__", "__getitem__", "__setitem__", "__iter__", "__next__", "__contains__"} | {
    f"__{side}{name}__" for side in ("", "r", "i") for name in ("add", "sub", "mul", "truediv", "matmul", "neg")
}
CONSTRUCTORS = {"__init__", "__post_init__"}
ANY_ATTRIBUTE = {"getattr", "setattr", "vars", "__dict__", "asdict", "astuple"}
NEVER_PLAYED = {"render", "tasks", "random_task", "defaults", "_abc_impl"}
OF_EVERY_LAYER = ("_parameters", "_buffers", "_modules", "_forward_pre_hooks", "_forward_hooks")
DEPTH = 40
LARGE_BYTES = 2**20

ROOT, ATTRIBUTE, GLOBAL, CLOSED_OVER, MEMBER, PARAMETER, OF_LAYER, HOOK, ITEM = "$./^:@|!#"
"""The ways to get from one object to the next."""


class Place(NamedTuple):
    path: tuple[tuple[str, str], ...]  # from a root, each step's way and key
    name: str  # the last key in the path that the user's code mentions
    value: Any  # a container's or an object's parts have places of their own, unless it is plain data
    in_library: bool = False  # an attribute of a library's module

    def keys(self, *ways: str) -> list[str]:
        return [key for way, key in self.path if way[0] in ways]

    @property
    def is_global(self) -> bool:
        """Whether the path goes through a module's global."""
        return bool(self.keys(GLOBAL))

    @property
    def is_registered(self) -> bool:
        """Whether it is where a layer keeps one of its own parameters."""
        return self.path[-1][0] == PARAMETER


class Reach:
    """The places that can be reached from `roots` by the names in `entries`, and by those in the code so found.

    A library's code is not read. An installed package counts as the user's only if a root comes from it.
    """

    def __init__(self, roots: Mapping[str, Any], entries: Iterable[str]) -> None:
        self.roots, self.names = roots, {*entries, *CALLED_BY_SYNTAX}
        self.code: dict[CodeType, Names] = {}
        self.mentioned: set[str] = set()
        self._logging_lines: dict[int, frozenset[int]] = {}  # by the id of each code object, the nested ones too
        self._large: dict[int, tuple[object, bytes]] = {}  # plain data by its id, since reading it at each walk is slow
        self._packages = {_package(getattr(root, "func", root)) for root in roots.values()}
        self.places = self.walk()

    def walk(self) -> list[Place]:
        """The places as they are now."""
        while True:
            count, seen = len(self.names), dict[int, object]()
            roots = [Place(((ROOT, name),), name, root) for name, root in self.roots.items()]
            places = [place for root in roots for place in self._visit(root, seen)]
            if len(self.names) == count:
                return places

    def is_changed(self, name: str) -> bool:
        """Whether the code assigns to it or changes it in place, other than in a constructor."""
        return any(name in names.changed for code, names in self.code.items() if code.co_name not in CONSTRUCTORS)

    def is_read(self, name: str) -> bool:
        return any(name in names.read for names in self.code.values())

    def is_only_written(self, name: str) -> bool:
        """As a log, a count of calls or what is merely printed is, which cannot change a result."""
        is_logged = any(name in names.logged for names in self.code.values())
        return (is_logged or self.is_changed(name)) and not self.is_read(name)

    def cannot_leak(self, place: Place) -> bool:
        """Whether it is only written, or an attribute that each call assigns before it reads it."""
        if self.is_only_written(place.name):
            return True
        is_attribute = place.path[-1] == (ATTRIBUTE, place.name) and self.is_changed(place.name)
        is_carried = any(place.name in names.carried for names in self.code.values())
        return is_attribute and not is_carried and not self.may_be_read_unseen(place.name)

    def may_be_read_unseen(self, name: str) -> bool:
        """Whether the code reads attributes by computed names, or a library's base class knows one of this name."""
        return bool(ANY_ATTRIBUTE & self.mentioned) or name in self._known_to_bases

    @functools.cached_property
    def _known_to_bases(self) -> set[str]:
        kinds = filter(self.is_own, {type(place.value) for place in self.places})
        return {name for kind in kinds for base in kind.__mro__ if not self.is_own(base) for name in _known_to(base)}

    def is_large(self, value: object) -> bool:
        """Whether it is plain data that takes long to read."""
        return id(value) in self._large

    def first_bytes(self, value: object) -> bytes | None:
        """As `plain_bytes`, but large data is read only once."""
        if self.is_large(value):
            return self._large[id(value)][1]
        if (plain := plain_bytes(value)) is not None and len(plain) > LARGE_BYTES:
            self._large[id(value)] = value, plain
        return plain

    def line_of(self, *wanted: str) -> str:
        """Where the user's code first mentions one of the names, or else where it begins."""
        codes = sorted(self.code, key=lambda code: code.co_name in CONSTRUCTORS)
        for code in codes:
            if lines := [self.code[code].lines[name] for name in wanted if name in self.code[code].lines]:
                return source_line(code.co_filename, min(lines))
        codes = [code for code in codes if set(wanted) & set(code.co_varnames)] + codes
        return source_line(codes[0].co_filename, codes[0].co_firstlineno) if codes else "its compiled code"

    def current_frame(self) -> FrameType | None:
        """The innermost call of the user's code that is running."""
        frame = inspect.currentframe()
        while frame and not self.runs_in(frame):
            frame = frame.f_back
        return frame

    def current_line(self) -> str | None:
        frame = self.current_frame()
        return source_line(frame.f_code.co_filename, frame.f_lineno) if frame else None

    def is_logging(self, frame: FrameType) -> bool:
        """Whether a call of the user's code is on a line that only logs."""
        return frame.f_lineno in self._logging_lines[id(frame.f_code)]

    def runs_in(self, frame: FrameType) -> bool:
        return id(frame.f_code) in self._logging_lines

    def is_own(self, thing: object) -> bool:
        """Whether a module, class or function is the user's."""
        package = _package(thing)
        if package in FRAMEWORKS or _is_standard(package):
            return False
        return package in self._packages or not {"site-packages", "dist-packages"} & set(_file_of(package).parts)

    def _visit(self, place: Place, seen: dict[int, object]) -> Iterator[Place]:
        yield place
        value = place.value
        if id(value) in seen or len(place.path) > DEPTH or self.first_bytes(value) is not None:
            return
        seen[id(value)] = value  # holding it keeps its id from being reused
        in_library = place.in_library or (isinstance(value, ModuleType) and not self.is_own(value))
        for way, key, part in self._parts(value):
            name = key if way == CLOSED_OVER or (way != ITEM and key in self.mentioned) else place.name
            yield from self._visit(Place((*place.path, (way, key)), name, part, in_library), seen)

    def _parts(self, value: object) -> Iterator[tuple[str, str, object]]:
        """Each after the way to it and its key."""
        if isinstance(value, ModuleType):
            yield from self._attributes(vars(value), every=False)
        elif isinstance(value, type):
            yield from self._members(value, made_in_play=True)
        elif isinstance(value, FunctionType) and self.is_own(value):
            yield from self._used_by(value)
        elif not isinstance(value, torch.Tensor):
            yield from ((ITEM, key, part) for key, part in _held_by(value))
            yield from self._members(type(value), made_in_play=False)
            yield from self._instance_attributes(value)

    def _used_by(self, function: FunctionType) -> Iterator[tuple[str, str, object]]:
        names = self.code[function.__code__] = names_in(function.__code__)
        self._logging_lines |= {id(code): names.logging_lines for code in nested_code(function.__code__)}
        self.names.update(names.lines)
        self.mentioned.update(names.lines)
        known = {name: function.__globals__[name] for name in names.globals if name in function.__globals__}
        for name in names.imports:
            known |= {each: sys.modules[each] for each in (name.partition(".")[0], name) if each in sys.modules}
        yield from ((GLOBAL, name, value) for name, value in known.items() if not name.startswith("__"))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__" and cell != CellType():
                yield CLOSED_OVER, name, cell.cell_contents
        yield from ((CLOSED_OVER, name, value) for name, value in _defaults(function).items())
        yield from self._attributes(vars(function), every=False)

    def _members(self, kind: type, *, made_in_play: bool) -> Iterator[tuple[str, str, object]]:
        """Of the user's classes among its bases. A library's base class may use any of them."""
        own = [base for base in kind.__mro__ if self.is_own(base)]
        derived = any(base not in own and base.__name__ not in INTERFACES for base in kind.__mro__)
        for level, base in enumerate(own):
            for name, member in list(vars(base).items()):
                if name in CONSTRUCTORS:
                    is_generated = name == "__init__" and "__dataclass_fields__" in vars(base)
                    wanted = (made_in_play or derived) and not is_generated
                else:
                    wanted = name in self.names or (derived and not name.startswith("__") and name not in NEVER_PLAYED)
                if wanted and not inspect.ismemberdescriptor(member) and not inspect.isgetsetdescriptor(member):
                    yield MEMBER * (level + 1), name, member

    def _instance_attributes(self, value: object) -> Iterator[tuple[str, str, object]]:
        attributes, kind = dict(getattr(value, "__dict__", {})), type(value)
        for base in filter(self.is_own, kind.__mro__):
            slots = [name for name, member in vars(base).items() if inspect.ismemberdescriptor(member)]
            attributes |= {name: getattr(value, name) for name in slots if hasattr(value, name)}
        if isinstance(value, nn.Module):
            yield from self._layer_attributes(value, attributes)
        elif self.is_own(kind) or isinstance(value, SimpleNamespace) or _package(kind) in ("neuroevo", "argparse"):
            yield from self._attributes(attributes, every=bool(ANY_ATTRIBUTE & self.names))
        elif not _is_standard(_package(kind)):
            yield from self._attributes(attributes, every=True)

    def _layer_attributes(self, layer: nn.Module, attributes: dict[str, object]) -> Iterator[tuple[str, str, object]]:
        for store in OF_EVERY_LAYER:
            held = getattr(layer, store)  # a traced module keeps these in an inner one
            items = enumerate(held.values()) if "hooks" in store else held.items()
            way = HOOK if "hooks" in store else PARAMETER if store == "_parameters" else OF_LAYER
            yield from ((way, str(key), item) for key, item in items)
        # torch's layers keep caches under private names, as nn.LSTM does of its weights, but no state.
        is_torchs = any(_package(base) == "torch" and base is not nn.Module for base in type(layer).__mro__)
        cached = {*vars(_EMPTY_LAYER), *recomputed_by_hooks(layer)} - {"training"}
        for name, item in attributes.items():
            wanted = name in self.names or ((is_torchs or ANY_ATTRIBUTE & self.names) and not name.startswith("_"))
            if wanted and name not in cached:
                yield ATTRIBUTE, name, item

    def _attributes(self, attributes: Mapping[str, object], *, every: bool) -> list[tuple[str, str, object]]:
        names = attributes.keys() if every else attributes.keys() & self.names
        return [(ATTRIBUTE, name, attributes[name]) for name in sorted(names) if not name.startswith("__")]


_EMPTY_LAYER = nn.Module()


def network_reach(network: nn.Module) -> Reach:
    return Reach({"net": network}, NETWORK_ENTRIES)


@functools.cache
def _known_to(kind: type) -> set[str]:
    """The names that a class declares, and those that its methods use."""
    members = [member.fget if isinstance(member, property) else member for member in vars(kind).values()]
    functions = filter(inspect.isfunction, map(inspect.unwrap, filter(inspect.isfunction, members)))
    codes = [code for function in functions for code in nested_code(function.__code__)]
    declared = get_annotations(kind, format=Format.FORWARDREF)
    return {*vars(kind), *declared, *(name for code in codes for name in code.co_names)}


def _defaults(function: FunctionType) -> dict[str, object]:
    arguments, values = function.__code__.co_varnames[: function.__code__.co_argcount], function.__defaults__ or ()
    return dict(zip(arguments[len(arguments) - len(values) :], values, strict=True)) | (function.__kwdefaults__ or {})


def recomputed_by_hooks(layer: nn.Module) -> set[str]:
    """The attributes that `weight_norm`, `spectral_norm` and pruning set anew before each forward pass."""
    hooks = [hook for hook in layer._forward_pre_hooks.values() if _package(hook) == "torch"]
    return {getattr(hook, "name", None) or getattr(hook, "_tensor_name", "") for hook in hooks}


def _held_by(value: Any) -> Iterator[tuple[str, object]]:
    """The items of a container, or what a wrapper calls."""
    if isinstance(value, dict):
        for index, (key, item) in enumerate(list(value.items())):
            yield from ((f"{index}key", key), (str(index), item))
    elif isinstance(value, list | tuple | collections.deque):
        yield from ((str(index), item) for index, item in enumerate(list(value)))
    elif isinstance(value, set | frozenset):
        yield from ((str(index), item) for index, item in enumerate(sorted(value, key=repr)))
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield "items", value.tolist()
    elif isinstance(value, functools.partial):
        yield from (("function", value.func), ("arguments", value.args), ("keywords", value.keywords))
    elif isinstance(value, property | functools.cached_property):
        yield "function", value.fget if isinstance(value, property) else value.func
    elif inspect.ismethod(value):
        yield from (("object", value.__self__), ("function", value.__func__))
    elif inspect.isbuiltin(value) and not isinstance(value.__self__, ModuleType | type | None):
        yield "object", value.__self__
    elif callable(value) and inspect.getattr_static(value, "__wrapped__", None) is not None:
        yield "function", value.__wrapped__


def plain_bytes(value: Any) -> bytes | None:
    """The contents of numbers and text, and of Python's own containers of them. None for anything else."""
    if type(value) not in (bool, int, float, complex, str, bytes, type(None), tuple, list, dict, set, frozenset):
        return None
    try:
        return marshal.dumps(value, 2)  # the last version that writes equal values alike, whatever they share
    except ValueError:
        return None


def source_line(file: str, number: int) -> str:
    text = linecache.getline(file, number).strip()
    return f"{file}:{number}" + (f" (`{text}`)" if 0 < len(text) < 100 else "")


def _package(thing: object) -> str:
    if isinstance(thing, ModuleType):
        name = thing.__name__
    elif isinstance(thing, FunctionType):
        name = thing.__globals__.get("__name__", "")  # a decorator's wrapper has the `__module__` of what it wraps
    elif inspect.ismethod(thing):
        return _package(thing.__func__)
    else:
        name = (thing if isinstance(thing, type) else type(thing)).__module__
    return str(name).partition(".")[0]


@functools.cache
def _is_standard(package: str) -> bool:
    file = _file_of(package)
    return package in sys.stdlib_module_names and (not file.name or file.is_relative_to(sysconfig.get_path("stdlib")))


@functools.cache
def _file_of(package: str) -> Path:
    return Path(getattr(sys.modules.get(package), "__file__", None) or "")

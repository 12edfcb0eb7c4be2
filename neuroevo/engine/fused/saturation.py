"""Finds the uses of tanh in which an error of a few ulps cannot show, so that they can skip its costly tail.

Near 1, such an error is large beside 1 - tanh. But most units feed only a layer of weights, which rounds by as much.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from neuroevo.engine.fused.program import Assign, Ids, Instruction, Loop, Program, Store, Strided

CARRIERS = {"copy", "where", "tanh"}
"""These pass an error on, and do not magnify it."""
MIXERS = {"add", "sub", "mul"}
"""So do these, as in a gated cell, unless a constant takes part, as in 1 - x."""
PRODUCTS = {"product", "fma"}


class _Flow(NamedTuple):
    """The words that an instruction reads and writes. Unless it folds them, the operands broadcast to the results."""

    name: str
    operands: list[Ids]
    results: Ids


def roughen_hidden_tanh(program: Program, weights: Ids, shown: Ids) -> None:
    """Changes `tanh` to `rough_tanh` where its result reaches only products with `weights`, and no slot of `shown`."""
    uses = [
        (instructions, place, instruction)
        for instructions in program.functions.values()
        for place, instruction in enumerate(instructions)
        if isinstance(instruction, Assign | Loop) and instruction.operation == ("tanh",)
    ]
    if not uses:
        return
    flows = (_flow(instruction) for instructions in program.functions.values() for instruction in instructions)
    exposed = _exposed(flows, weights, shown)
    for instructions, place, instruction in uses:
        if exposed.isdisjoint(_flow(instruction).results.flat):
            instructions[place] = instruction._replace(operation=("rough_tanh",))


def _exposed(flows: Iterable[_Flow], weights: Ids, shown: Ids) -> set[int]:
    """The words whose error may be seen or magnified, in this step or a later one. `weights` are consecutive."""

    def are_weights(ids: Ids) -> bool:
        return weights[0] <= ids.flat[0] <= weights[-1] and weights[0] <= ids.flat[-1] <= weights[-1]

    pending = shown.tolist()
    sources: dict[int, list[int]] = defaultdict(list)
    for name, operands, results in flows:
        if name in CARRIERS or (name in MIXERS and all(ids.flat[0] >= 0 for ids in operands)):
            for result, *words in np.broadcast(results, *operands):
                sources[result] += words
        else:
            is_layer = name in PRODUCTS and any(map(are_weights, operands[:2]))
            for ids in operands[2:] if is_layer else operands:
                pending.extend(ids.flat)
    exposed = set()
    while pending:
        word = pending.pop()
        if word not in exposed:
            exposed.add(word)
            pending += sources[word]
    return exposed


def _flow(instruction: Instruction) -> _Flow:
    match instruction:
        case Assign(register, operation, operands):
            return _Flow(operation[0], list(map(np.asarray, operands)), np.asarray(register))
        case Store(slot, source):
            return _Flow("copy", [np.asarray(source)], np.asarray(slot))
        case Loop(shape, operation, operands, target, fold):
            name = "fold" if fold and operation[0] not in PRODUCTS else operation[0]
            return _Flow(name, [_ids(words, shape) for words in operands], _ids(target, shape[: len(target.strides)]))
        case _:
            return _Flow("sweep", [_ids(instruction.source, instruction.shape)], np.empty(0, np.int64))


def _ids(words: Strided, shape: tuple[int, ...]) -> Ids:
    steps = zip(words.strides, np.indices(shape, sparse=True), strict=True)
    return np.asarray(words.first + sum(stride * index for stride, index in steps if stride))

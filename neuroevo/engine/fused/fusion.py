"""Joins each loop to the elementwise loops that alone read its results, as a layer to its bias and activation.

What passes between them then stays in registers.
"""

from collections.abc import Iterator

import numpy as np

from neuroevo.engine.fused.program import FIRST_REGISTER, Assign, Instruction, Loop, Program, Store, Strided, Then


def fuse_loops(program: Program, first_temporary: int) -> None:
    """Slots below `first_temporary` are read from outside too, or are written in place."""
    readers = np.zeros(program.slots, np.int32)
    for instructions in program.functions.values():
        for instruction in instructions:
            for span in _read_spans(instruction):
                readers[span] += 1

    def follows(last: Loop, loop: Loop) -> bool:
        if loop.fold or loop.shape != last.result_shape or min(last.target.first, loop.target.first) < first_temporary:
            return False
        return 0 < loop.operands.count(last.target) == readers[_span(last.target, loop.shape)].max()

    for instructions in program.functions.values():
        fused: list[Instruction] = []
        open_at = 0  # the place of the last instruction that is no assignment
        for instruction in instructions:
            last = fused[open_at] if fused else None
            if isinstance(instruction, Loop) and isinstance(last, Loop) and follows(last, instruction):
                operands = tuple(None if words == last.target else words for words in instruction.operands)
                then = (*last.then, Then(instruction.operation, operands))
                del fused[open_at]  # it moves past the assignments, which it may need and which do not read it
                instruction = last._replace(then=then, target=instruction.target)
            if not isinstance(instruction, Assign):
                open_at = len(fused)
            fused.append(instruction)
        instructions[:] = fused


def _read_spans(instruction: Instruction) -> Iterator[slice]:
    """For each operand in the scratch memory, slots that include all of it."""
    shape: tuple[int, ...] = ()
    match instruction:
        case Assign(operands=words):
            operands = [Strided(word, ()) for word in words]
        case Store(source=word):
            operands = [Strided(word, ())]
        case Loop():
            operands, shape = list(instruction.operands), instruction.shape
        case _:
            operands, shape = [instruction.source], instruction.shape
    return (_span(words, shape) for words in operands if 0 <= words.first < FIRST_REGISTER)


def _span(words: Strided, shape: tuple[int, ...]) -> slice:
    reaches = [stride * (size - 1) for stride, size in zip(words.strides, shape, strict=True)]
    return slice(words.first + sum(min(x, 0) for x in reaches), words.first + sum(max(x, 0) for x in reaches) + 1)

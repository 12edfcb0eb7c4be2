"""Writes a program as an LLVM module of functions `void(scratch, constants, tables)`."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from llvmlite import ir
from numba.core import cgutils

from neuroevo.engine.fused import sweeps
from neuroevo.engine.fused.elementary import Elementary
from neuroevo.engine.fused.lanes import I32, I64, Value
from neuroevo.engine.fused.program import (
    FIRST_REGISTER,
    LONGEST_SINGLE_CHAIN,
    Assign,
    Instruction,
    Loop,
    Program,
    Store,
    Strided,
    Sweep,
)

type Place = tuple[Sequence[Value], int]
"""The indices of a result, and its episode."""

CHAINS = 4
"""A long fold keeps this many running totals, so that each addition need not wait for the last."""


def emit_module(program: Program, width: int, *, avx512: bool, episodes: int = 1) -> str:
    """A lane plays `episodes` of one genome. Each has its own scratch memory, but all read the first's weights."""
    module = ir.Module()
    words = I32.as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [ir.VectorType(I32, width).as_pointer(), words, words.as_pointer()])
    for name, instructions in program.functions.items():
        function = ir.Function(module, signature, name)
        function.attributes.alignstack = 64  # or spilled registers straddle cache lines
        for argument in function.args:
            argument.add_attribute("noalias")
        _FunctionWriter(function, program, width, avx512, episodes).write(instructions)
    return str(module)


class _FunctionWriter:
    def __init__(self, function: ir.Function, program: Program, width: int, avx512: bool, episodes: int) -> None:
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        self.scratch, self.constants, addresses = function.args
        tables = [builder.load(builder.gep(addresses, [I64(index)])) for index in range(len(program.tables))]
        self.lanes = Elementary(builder, width, tables, avx512=avx512)
        self.program, self.episodes = program, episodes
        self.episode = 0  # the one whose code is being written
        self.registers: dict[tuple[int, int], Value] = {}  # by episode and id
        self.pins: set[Value] = set()
        # Eight registers of totals keep a core's multipliers busy. A few more still leave room for the operands.
        self.totals_at_once = (8 if episodes == 1 else 12) * (16 if avx512 else 8) // width

    def write(self, instructions: Sequence[Instruction]) -> None:
        """The episodes take turns at each instruction, so that one works while another waits for a result."""
        waves: dict[tuple[int, int], Sequence[Value]] = {}  # so that the sine and cosine of an angle share one branch
        for instruction in instructions:
            if not isinstance(instruction, Assign):
                waves.clear()  # it may overwrite an angle
            if isinstance(instruction, Loop) and instruction.fold:
                self.folds(instruction, instruction.fold)
                continue
            for episode in range(self.episodes):
                self.episode = episode
                self.write_one(instruction, waves)
        self.builder.ret_void()

    def write_one(self, instruction: Instruction, waves: dict[tuple[int, int], Sequence[Value]]) -> None:
        match instruction:
            case Assign(register, ("sin" | "cos" as name,), (angle,)):
                if (self.episode, angle) not in waves:
                    waves[self.episode, angle] = self.lanes.waves(self.read(angle))
                self.registers[self.episode, register] = waves[self.episode, angle][name == "cos"]
            case Assign(register, (name, *fixed), operands):
                self.registers[self.episode, register] = getattr(self.lanes, name)(*fixed, *map(self.read, operands))
            case Store(slot, source):
                self.store(I64(slot), self.read(source))
            case Loop():
                self.loop(instruction)
            case Sweep():
                self.sweep(instruction)

    def read(self, word: int, position: Value = None) -> Value:
        """The word, or, given `position`, the id there of the same kind."""
        builder = self.builder
        if word >= FIRST_REGISTER:
            return self.pinned(self.registers[self.episode, word])
        position = I64(word) if position is None else position
        if word < 0:
            return self.lanes.broadcast(builder.load(builder.gep(self.constants, [builder.not_(position)])))
        episode = 0 if word in self.program.weights else self.episode
        return builder.load(self.address(position, episode), align=4 * min(self.lanes.width, 16))

    def address(self, position: Value, episode: int) -> Value:
        position = self.builder.add(position, I64(episode * self.program.slots))
        return self.builder.gep(self.scratch, [position], inbounds=True)

    def pinned(self, value: Value) -> Value:
        """Keeps a value on its own side of a branch. LLVM would move its arithmetic across, and spill all it loads."""
        builder = self.builder
        if isinstance(value, ir.Instruction) and value.parent is not builder.block and value not in self.pins:
            self.pins.add(value)
            with builder.goto_block(value.parent):
                self.pretend_to_use(value)
        return value

    def pretend_to_use(self, value: Value) -> None:
        signature = ir.FunctionType(ir.VoidType(), [], var_arg=True)
        self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, "llvm.fake.use"), [value])

    def store(self, position: Value, word: Value) -> None:
        if isinstance(word, ir.SelectInstr):  # LLVM would make it a masked store, which takes AMD's cores 20 cycles
            self.pretend_to_use(word)
        self.builder.store(
            self.lanes.ints(word), self.address(position, self.episode), align=4 * min(self.lanes.width, 16)
        )

    def position(self, words: Strided, indices: Sequence[Value]) -> Value:
        position = I64(words.first)
        for stride, index in zip(words.strides, indices, strict=True):
            if stride:
                position = self.builder.add(position, self.builder.mul(index, I64(stride)))
        return position

    def operands(self, operands: Sequence[Strided | None], indices: Sequence[Value], last: Value = None) -> list[Value]:
        return [last if words is None else self.read(words.first, self.position(words, indices)) for words in operands]

    @contextmanager
    def nest(self, shape: tuple[int, ...]) -> Iterator[list[Value]]:
        """The indices of a loop nest over `shape`."""
        with ExitStack() as loops:
            yield [loops.enter_context(cgutils.for_range(self.builder, I64(size))).index for size in shape]

    def sweep(self, sweep: Sweep) -> None:
        name, *fixed = sweep.operation
        with self.nest(sweep.shape[:-1]) as outer:

            def read(index: Value) -> Value:
                return self.read(sweep.source.first, self.position(sweep.source, [*outer, index]))

            def write(index: Value, word: Value) -> None:
                self.store(self.position(sweep.target, [*outer, index]), word)

            getattr(sweeps, name)(self.lanes, sweep.shape[-1], read, write, *fixed)

    def loop(self, loop: Loop) -> None:
        name, *fixed = loop.operation
        with self.nest(loop.shape) as indices:
            self.finish(loop, indices, getattr(self.lanes, name)(*fixed, *self.operands(loop.operands, indices)))

    def finish(self, loop: Loop, indices: Sequence[Value], result: Value) -> None:
        for (name, *fixed), operands in loop.then:
            result = getattr(self.lanes, name)(*fixed, *self.operands(operands, indices, result))
        self.store(self.position(loop.target, indices), result)

    def folds(self, loop: Loop, combine: str) -> None:
        """Results are worked together, so that a layer's units share each input, and episodes each weight."""
        builder, (*outer_shape, count), length = self.builder, loop.result_shape or (1,), loop.shape[-1]
        chains = CHAINS if length > LONGEST_SINGLE_CHAIN else 1
        together = min(count, max(1, self.totals_at_once // (chains * self.episodes)))

        def write(outer: Sequence[Value], first: Value, size: int) -> None:
            rows = [[*outer, builder.add(first, I64(row))][: len(loop.result_shape)] for row in range(size)]
            places = list(itertools.product(rows, range(self.episodes)))
            for (indices, episode), result in zip(places, self.fold(loop, combine, places, chains), strict=True):
                self.episode = episode
                self.finish(loop, indices, result)

        with self.nest(tuple(outer_shape)) as outer:
            with cgutils.for_range(builder, I64(count // together)) as group:
                write(outer, builder.mul(group.index, I64(together)), together)
            if rest := count % together:
                write(outer, I64(count - rest), rest)

    def fold(self, loop: Loop, combine: str, places: Sequence[Place], chains: int) -> Iterator[Value]:
        """The result for each place. The order of its terms depends on `chains` alone, and not on the CPU."""
        builder, lanes, length = self.builder, self.lanes, loop.shape[-1]
        term = getattr(lanes, loop.operation[0])
        accumulate = lanes.fma if len(loop.operands) == 2 else getattr(lanes, combine)

        def factors(place: Place, index: Value) -> list[Value]:
            row, self.episode = place
            return self.operands(loop.operands, [*row, index])

        firsts = [[term(*factors(place, I64(chain))) for chain in range(chains)] for place in places]
        totals = [[cgutils.alloca_once_value(builder, lanes.floats(word)) for word in words] for words in firsts]

        def take(index: Value, chain: int) -> None:
            for place, of_row in zip(places, totals, strict=True):
                total = accumulate(*factors(place, index), builder.load(of_row[chain]))
                builder.store(lanes.floats(total), of_row[chain])

        with cgutils.for_range(builder, I64(length // chains), start=I64(1)) as group:
            for chain in range(chains):
                take(builder.add(builder.mul(group.index, I64(chains)), I64(chain)), chain)
        for index in range(length - length % chains, length):
            take(I64(index), index % chains)
        for of_row in totals:
            results = [builder.load(total) for total in of_row]
            while len(results) > 1:
                results = [getattr(lanes, combine)(a, b) for a, b in zip(results[::2], results[1::2], strict=True)]
            yield results[0]

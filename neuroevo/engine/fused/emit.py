"""Writes a program as an LLVM module of functions `void(scratch, constants, tables)`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from llvmlite import ir
from numba.core import cgutils

from neuroevo.engine.fused import sweeps
from neuroevo.engine.fused.elementary import Elementary
from neuroevo.engine.fused.lanes import I32, I64, Value
from neuroevo.engine.fused.program import FIRST_REGISTER, Assign, Instruction, Loop, Program, Store, Strided, Sweep

CHAINS = 4
"""A long fold keeps this many running totals, so that each addition need not wait for the last."""


def emit_module(program: Program, width: int, *, avx512: bool) -> str:
    module = ir.Module()
    words = I32.as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [ir.VectorType(I32, width).as_pointer(), words, words.as_pointer()])
    for name, instructions in program.functions.items():
        function = ir.Function(module, signature, name)
        for argument in function.args:
            argument.add_attribute("noalias")
        _FunctionWriter(function, width, len(program.tables), avx512).write(instructions)
    return str(module)


class _FunctionWriter:
    def __init__(self, function: ir.Function, width: int, table_count: int, avx512: bool) -> None:
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        self.scratch, self.constants, addresses = function.args
        tables = [builder.load(builder.gep(addresses, [I64(index)])) for index in range(table_count)]
        self.lanes = Elementary(builder, width, tables, avx512=avx512)
        self.registers: dict[int, Value] = {}
        self.pins: set[Value] = set()

    def write(self, instructions: Sequence[Instruction]) -> None:
        waves: dict[int, Sequence[Value]] = {}  # so that the sine and cosine of an angle share one branch
        for instruction in instructions:
            if not isinstance(instruction, Assign):
                waves.clear()  # it may overwrite an angle
            match instruction:
                case Assign(register, ("sin" | "cos" as name,), (angle,)):
                    if angle not in waves:
                        waves[angle] = self.lanes.waves(self.read(angle))
                    self.registers[register] = waves[angle][name == "cos"]
                case Assign(register, (name, *fixed), operands):
                    self.registers[register] = getattr(self.lanes, name)(*fixed, *map(self.read, operands))
                case Store(slot, source):
                    self.store(I64(slot), self.read(source))
                case Loop():
                    self.loop(instruction)
                case Sweep():
                    self.sweep(instruction)
        self.builder.ret_void()

    def read(self, word: int, position: Value = None) -> Value:
        """The word, or, given `position`, the id there of the same kind."""
        builder = self.builder
        if word >= FIRST_REGISTER:
            return self.pinned(self.registers[word])
        position = I64(word) if position is None else position
        if word < 0:
            return self.lanes.broadcast(builder.load(builder.gep(self.constants, [builder.not_(position)])))
        return builder.load(builder.gep(self.scratch, [position], inbounds=True), align=4 * min(self.lanes.width, 16))

    def pinned(self, value: Value) -> Value:
        """Keeps a value on its own side of a branch. LLVM would move its arithmetic across, and spill all it loads."""
        builder = self.builder
        if isinstance(value, ir.Instruction) and value.parent is not builder.block and value not in self.pins:
            self.pins.add(value)
            with builder.goto_block(value.parent):
                signature = ir.FunctionType(ir.VoidType(), [], var_arg=True)
                builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.fake.use"), [value])
        return value

    def store(self, position: Value, word: Value) -> None:
        address = self.builder.gep(self.scratch, [position], inbounds=True)
        self.builder.store(self.lanes.ints(word), address, align=4 * min(self.lanes.width, 16))

    def position(self, words: Strided, indices: Sequence[Value]) -> Value:
        position = I64(words.first)
        for stride, index in zip(words.strides, indices, strict=True):
            if stride:
                position = self.builder.add(position, self.builder.mul(index, I64(stride)))
        return position

    def operands(self, loop: Loop, indices: Sequence[Value]) -> list[Value]:
        return [self.read(words.first, self.position(words, indices)) for words in loop.operands]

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
        with self.nest(loop.shape[:-1] if loop.fold else loop.shape) as indices:
            if loop.fold:
                result = self.fold(loop, loop.fold, indices)
            else:
                result = getattr(self.lanes, name)(*fixed, *self.operands(loop, indices))
            self.store(self.position(loop.target, indices), result)

    def fold(self, loop: Loop, combine: str, outer: Sequence[Value]) -> Value:
        builder, lanes, length = self.builder, self.lanes, loop.shape[-1]
        chains = CHAINS if length >= 4 * CHAINS else 1
        term, accumulate = getattr(lanes, loop.operation[0]), lanes.fma if len(loop.operands) == 2 else None
        firsts = [term(*self.operands(loop, [*outer, I64(chain)])) for chain in range(chains)]
        totals = [cgutils.alloca_once_value(builder, lanes.floats(word)) for word in firsts]

        def take(index: Value, total: Value) -> None:
            operands = *self.operands(loop, [*outer, index]), builder.load(total)
            builder.store(lanes.floats((accumulate or getattr(lanes, combine))(*operands)), total)

        with cgutils.for_range(builder, I64(length // chains), start=I64(1)) as group:
            for chain, total in enumerate(totals):
                take(builder.add(builder.mul(group.index, I64(chains)), I64(chain)), total)
        for index in range(length - length % chains, length):
            take(I64(index), totals[index % chains])
        results = [builder.load(total) for total in totals]
        while len(results) > 1:
            results = [getattr(lanes, combine)(a, b) for a, b in zip(results[::2], results[1::2], strict=True)]
        return results[0]

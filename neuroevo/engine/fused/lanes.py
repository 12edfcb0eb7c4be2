"""The operations of a program, as LLVM instructions on vectors of 32-bit words.

There is no fast-math and nothing crosses lanes, so an episode's result does not depend on its lane or neighbours.
"""

import functools
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba.core import cgutils

from neuroevo.engine.noise import HASH_ROUNDS, NOISE_BITS

type Value = ir.Value
F32, F64 = ir.FloatType(), ir.DoubleType()
I1, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)

PERMUTED_WORDS = 128
"""AVX-512 looks up a table of this size in registers, several times faster than it gathers from memory."""


def _on_floats(instruction: str) -> Callable[..., Value]:
    return lambda self, *words: getattr(self.builder, instruction)(*map(self.floats, words))


def _on_ints(instruction: str) -> Callable[..., Value]:
    return lambda self, *words: getattr(self.builder, instruction)(*map(self.ints, words))


def _float_intrinsic(name: str) -> Callable[..., Value]:
    return lambda self, *words: self.intrinsic(name, *map(self.floats, words))


def _int_intrinsic(name: str) -> Callable[..., Value]:
    return lambda self, *words: self.intrinsic(name, *map(self.ints, words))


class Lanes:
    """Each operation takes words as vectors of any type, or as Python numbers."""

    def __init__(self, builder: ir.IRBuilder, width: int, tables: list[Value], *, avx512: bool, bits: int = 32) -> None:
        self.builder, self.width, self.tables, self.avx512 = builder, width, tables, avx512
        kinds = (F32, I32, I1) if bits == 32 else (F64, I64, I1)
        self.float_type, self.int_type, self.bit_type = (ir.VectorType(kind, width) for kind in kinds)

    @functools.cached_property
    def wide(self) -> Lanes:
        """The same arithmetic in float64, for values between `widen` and `narrow`."""
        return Lanes(self.builder, self.width, [], avx512=self.avx512, bits=64)

    def widen(self, x: Value) -> Value:
        return self.builder.fpext(self.floats(x), self.wide.float_type)

    def narrow(self, x: Value) -> Value:
        return self.builder.fptrunc(x, self.float_type)

    def intrinsic(self, name: str, *vectors: Value) -> Value:
        kind = vectors[0].type
        return self.call(f"llvm.{name}.v{self.width}{kind.element.intrinsic_name}", kind, *vectors)

    def patched(self, usual: Value, rare: Value, patch: Callable[[], Value]) -> Value:
        """`usual`, but `patch()` in the `rare` lanes. The patch is run only if there is such a lane."""
        return self.all_patched([usual], rare, lambda: [patch()])[0]

    def all_patched(self, usual: list[Value], rare: Value, patch: Callable[[], list[Value]]) -> list[Value]:
        """`patched` for several values, with one branch."""
        builder, before = self.builder, self.builder.block
        mask = builder.bitcast(rare, ir.IntType(self.width))
        with builder.if_then(builder.icmp_unsigned("!=", mask, mask.type(0)), likely=False):
            mended = [self.where(rare, new, old) for new, old in zip(patch(), usual, strict=True)]
            inside = builder.block
        results = [builder.phi(value.type) for value in usual]
        for result, old, new in zip(results, usual, mended, strict=True):
            result.add_incoming(old, before)
            result.add_incoming(new, inside)
        return results

    def outlined(self, name: str, body: Callable[..., Value], *words: Value) -> Value:
        """`body(lanes, *floats)`, written once for the whole module, and out of the way of the common case."""
        module = self.builder.module
        if name not in module.globals:
            function = ir.Function(module, ir.FunctionType(self.float_type, [self.float_type] * len(words)), name)
            function.linkage = "internal"
            for attribute in ("noinline", "cold", "nounwind", "readnone"):
                function.attributes.add(attribute)
            lanes = type(self)(ir.IRBuilder(function.append_basic_block()), self.width, [], avx512=self.avx512)
            lanes.builder.ret(body(lanes, *function.args))
        return self.builder.call(module.globals[name], [self.floats(word) for word in words])

    def libm(self, name: str, *words: Value) -> Value:
        """The C library's float64 function `name`, a lane at a time: slow, but right for any argument."""

        def body(lanes: Lanes, *floats: Value) -> Value:
            wide = map(lanes.widen, floats)
            return lanes.narrow(lanes.builder.frem(*wide) if name == "fmod" else lanes.intrinsic(name, *wide))

        return self.outlined(f"libm_{name}", body, *words)

    def call(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)

    def floats(self, word: Value) -> Value:
        if isinstance(word, int | float):
            return _splat(self.float_type, self.float_type.element(float(word)))
        return self.builder.bitcast(self.ints(word) if word.type == self.bit_type else word, self.float_type)

    def ints(self, word: Value) -> Value:
        if isinstance(word, int):
            return _splat(self.int_type, self.int_type.element(word))
        convert = self.builder.zext if word.type == self.bit_type else self.builder.bitcast
        return convert(word, self.int_type)

    def truth(self, word: Value) -> Value:
        return word if word.type == self.bit_type else self.icompare("!=", word, 0)

    def broadcast(self, scalar: Value) -> Value:
        vector = self.builder.insert_element(ir.VectorType(scalar.type, self.width)(None), scalar, I32(0))
        return self.builder.shuffle_vector(vector, vector, self.int_type(None))

    add, sub, mul, div, neg = map(_on_floats, ("fadd", "fsub", "fmul", "fdiv", "fneg"))
    fma, sqrt, abs, copysign = map(_float_intrinsic, ("fmuladd", "sqrt", "fabs", "copysign"))
    exact_fma = _float_intrinsic("fma")  # rounds once even on a CPU that has no such instruction
    floor, ceil, trunc, round = map(_float_intrinsic, ("floor", "ceil", "trunc", "roundeven"))
    iadd, isub, imul, iand, ior, ixor = map(_on_ints, ("add", "sub", "mul", "and_", "or_", "xor"))
    shl, lshr, ashr = map(_on_ints, ("shl", "lshr", "ashr"))
    imaximum, iminimum, unsigned_minimum = map(_int_intrinsic, ("smax", "smin", "umin"))

    def copy(self, word: Value) -> Value:
        return word

    def literal(self, value: int) -> Value:
        return self.ints(value)

    def product(self, x: Value, y: Value) -> Value:
        """The first term of a sum of products. torch's sums start from 0, so they are never -0."""
        return self.fma(x, y, 0.0)

    def term(self, x: Value) -> Value:
        """The first term of a sum, likewise."""
        return self.add(x, 0.0)

    def polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        """The highest power comes first."""
        total: Value = coefficients[0]
        for coefficient in coefficients[1:]:
            total = self.fma(total, x, coefficient)
        return total

    def compare(self, sign: str, x: Value, y: Value) -> Value:
        compare = self.builder.fcmp_unordered if sign == "!=" else self.builder.fcmp_ordered
        return compare(sign, self.floats(x), self.floats(y))

    def icompare(self, sign: str, x: Value, y: Value) -> Value:
        return self.builder.icmp_signed(sign, self.ints(x), self.ints(y))

    def where(self, condition: Value, x: Value, y: Value) -> Value:
        is_float = any(isinstance(w, float) or getattr(w, "type", None) == self.float_type for w in (x, y))
        convert = self.floats if is_float else self.ints
        return self.builder.select(self.truth(condition), convert(x), convert(y))

    def maximum(self, x: Value, y: Value) -> Value:
        """As in torch, a NaN on either side wins."""
        return self.where(self.compare("!=", x, x), x, self.where(self.compare(">", x, y), x, y))

    def relu(self, x: Value) -> Value:
        """One instruction, where `maximum` takes three."""
        return self.where(self.compare(">", self.floats(0.0), x), 0.0, x)

    def minimum(self, x: Value, y: Value) -> Value:
        return self.where(self.compare("!=", x, x), x, self.where(self.compare("<", x, y), x, y))

    def fmod(self, x: Value, y: Value) -> Value:
        """Worked in float64, which is exact while the quotient is below 2**28."""
        wide, a, b = self.wide, self.widen(x), self.widen(y)
        quotient = wide.trunc(wide.div(a, b))
        rest = self.copysign(self.narrow(wide.sub(a, wide.mul(quotient, b))), x)
        rest = self.patched(rest, wide.compare(">", wide.abs(quotient), 2.0**28), lambda: self.libm("fmod", x, y))
        return self.where(self.compare("<", self.abs(x), self.abs(y)), x, rest)

    def idiv(self, x: Value, y: Value) -> Value:
        """Rounds toward zero. CPUs have no vector integer division, and float64 holds every int32."""
        quotient = self.builder.fdiv(*(self.builder.sitofp(self.ints(word), self.wide.float_type) for word in (x, y)))
        return self._frozen(self.builder.fptosi(quotient, self.int_type))

    def shift_left(self, x: Value, places: Value) -> Value:
        """As in torch, a negative shift is one past the end."""
        return self.where(self.outside(32, places), 0, self.shl(x, self.unsigned_minimum(places, 31)))

    def shift_right(self, x: Value, places: Value) -> Value:
        return self.ashr(x, self.unsigned_minimum(places, 31))

    def to_float(self, x: Value) -> Value:
        return self.builder.sitofp(self.ints(x), self.float_type)

    def to_int(self, x: Value) -> Value:
        return self._frozen(self.builder.fptosi(self.floats(x), self.int_type))

    def _frozen(self, x: Value) -> Value:
        """An out-of-range conversion is poison to LLVM, and idle lanes hold anything."""
        frozen = ir.Instruction(self.builder.block, x.type, "freeze", [x])
        self.builder._insert(frozen)
        return frozen

    def too_wide(self, x: Value) -> Value:
        """Whether the float `x` is no 32-bit integer."""
        return self.builder.not_(self.builder.and_(self.compare(">=", x, -(2.0**31)), self.compare("<", x, 2.0**31)))

    def wrapped(self, result: Value, estimate: Value) -> Value:
        """Whether the integer `result` has wrapped, and so is 2**32 or more from the same worked in floats."""
        return self.builder.not_(self.compare("<", self.abs(self.sub(estimate, self.to_float(result))), 2.0**31))

    def overflows(self, operation: str, x: Value, y: Value) -> Value:
        """Whether the integer `operation` gives another result in 64 bits."""
        if operation == "shift_left":
            lost = self.icompare("!=", self.shift_right(self.shift_left(x, y), y), x)
            return self.builder.and_(lost, self.builder.not_(self.outside(64, y)))
        if operation == "idiv":
            return self.builder.and_(self.icompare("==", x, -(2**31)), self.icompare("==", y, -1))
        estimate = getattr(self, operation.removeprefix("i"))(self.to_float(x), self.to_float(y))
        return self.wrapped(getattr(self, operation)(x, y), estimate)

    def outside(self, size: int, index: Value) -> Value:
        return self.builder.icmp_unsigned(">=", self.ints(index), self.ints(size))

    def wrap(self, size: int, index: Value) -> Value:
        """A negative index counts from the end."""
        return self.where(self.icompare("<", index, 0), self.iadd(index, size), index)

    def lookup(self, table: int, size: int, position: Value) -> Value:
        """Never reads outside the table, whatever the position. A permuted table is padded to `PERMUTED_WORDS`."""
        if self.avx512 and size <= PERMUTED_WORDS:
            return self._permute(self.tables[table], size, self.ints(position))
        builder, wide = self.builder, ir.VectorType(I64, self.width)
        position = builder.zext(self.unsigned_minimum(position, size - 1), wide)
        base = self.broadcast(builder.ptrtoint(self.tables[table], I64))
        addresses = builder.add(base, builder.shl(position, _splat(wide, I64(2))))
        pointers = builder.inttoptr(addresses, ir.VectorType(I32.as_pointer(), self.width))
        everywhere = _splat(self.bit_type, I1(1))
        name = f"llvm.masked.gather.v{self.width}i32.v{self.width}p0"
        return self.call(name, self.int_type, pointers, I32(4), everywhere, self.int_type(None))

    def _permute(self, table: Value, size: int, position: Value) -> Value:
        builder, register = self.builder, ir.VectorType(I32, 16)

        def sixteen(first: int) -> Value:
            return builder.load(builder.bitcast(builder.gep(table, [I64(first)]), register.as_pointer()), align=4)

        def lanes(first: int, count: int) -> Value:
            return ir.VectorType(I32, count)(list(range(first, first + count)))

        found = None
        for first in range(0, size, 32):
            parts = []
            for lane in range(0, self.width, 16):
                index = builder.shuffle_vector(position, position, lanes(lane, 16))
                name = "llvm.x86.avx512.vpermi2var.d.512"
                parts.append(self.call(name, register, sixteen(first), index, sixteen(first + 16)))
            part = builder.shuffle_vector(parts[0], parts[-1], lanes(0, self.width))
            found = part if found is None else self.where(self.icompare(">=", position, first), part, found)
        return found

    def decode(self, bits: int, gray: bool, word: Value, place: Value, spacing: Value, low: Value) -> Value:
        """`Quantised.decode` of the gene at bit `place` of a word."""
        level = self.iand(self.lshr(word, place), 2**bits - 1)
        for shift in (1, 2, 4, 8) if gray else ():
            level = self.ixor(level, self.lshr(level, shift))
        return self.add(self.mul(self.to_float(level), spacing), low)

    def noise(self, size: int, key: Value, step: Value, index: Value) -> Value:
        """Number `index` of `engine.noise.step_noise`."""
        bits = self._hash(self.ixor(key, self._hash(self.iadd(self.imul(step, size), index))))
        return self.mul(self.add(self.to_float(self.iand(bits, 2**NOISE_BITS - 1)), 0.5), 2.0**-NOISE_BITS)

    def _hash(self, word: Value) -> Value:
        for shift, multiplier in HASH_ROUNDS:
            word = self.imul(self.ixor(word, self.lshr(word, shift)), multiplier)
        return self.ixor(word, self.lshr(word, 16))


def _splat(kind: ir.VectorType, element: ir.Constant) -> Value:
    return ir.Constant(kind, [element] * kind.count)

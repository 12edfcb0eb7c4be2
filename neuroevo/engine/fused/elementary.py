"""exp, log and the trigonometric functions as polynomials, since calls to libm do not vectorise.

Each is within a few ulps for every float32. The range reductions and coefficients are the usual single-precision ones,
from Cephes and, for tanh, Eigen; those of erf are Chebyshev interpolants. What float32 cannot do is worked in float64.
"""

import math
from collections.abc import Sequence

from neuroevo.engine.fused.lanes import Lanes, Value

ROUNDER, WIDE_ROUNDER = 1.5 * 2**23, 1.5 * 2**52
"""Adding this to a float32, or a float64, rounds it to a whole number, which then stands in its low bits."""

EXP = (1.9875691500e-4, 1.3981999507e-3, 8.3334519073e-3, 4.1665795894e-2, 1.6666665459e-1, 0.5, 1.0, 1.0)
LOG = (7.0376836292e-2, -1.1514610310e-1, 1.1676998740e-1, -1.2420140846e-1, 1.4249322787e-1, -1.6668057665e-1,
       2.0000714765e-1, -2.4999993993e-1, 3.3333331174e-1, -0.5)  # fmt: skip
TANH_ABOVE = (-2.76076847742355e-16, 2.00018790482477e-13, -8.60467152213735e-11, 5.12229709037114e-08,
              1.48572235717979e-05, 6.37261928875436e-04, 4.89352455891786e-03)  # fmt: skip
TANH_BELOW = (1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03)
SIN = (-1.9515295891e-4, 8.3321608736e-3, -1.6666654611e-1)
COS = (2.443315711809948e-5, -1.388731625493765e-3, 4.166664568298827e-2, -0.5, 1.0)
ATAN = (8.05374449538e-2, -1.38776856032e-1, 1.99777106478e-1, -3.33329491539e-1)
ERF = (7.87587511e-05, -0.00080168643, 0.00518908743, -0.026854212, 0.112835947, -0.376126267, 1.12837917)
"""erf(x) / x in powers of x**2, for x up to 1."""
ERFC = (-0.0196050294, 0.128479451, -0.368562559, 0.589897173, -0.513899122, 0.0535994936, 0.557292635, 0.000381532294)
"""erfc(x) exp(x**2) in powers of 1 / x, for x from 1 to 4."""
EXPM1 = tuple(1 / math.factorial(power) for power in range(11, 1, -1))
WIDE_EXP2 = tuple(math.log(2) ** power / math.factorial(power) for power in range(9, -1, -1))
WIDE_LOG2 = tuple(2 / math.log(2) / power for power in range(15, 0, -2))
LN2_PARTS = (0.693359375, -2.12194440e-4)
HALF_PI_PARTS = (1.5703125, 4.837512969970703125e-4, 7.54978995489188e-8, -1.7151244994428829e-15)

SMALL_ANGLE, LARGE_ANGLE = 170.0, 1e6
"""Up to these, three and four parts of pi / 2 are enough. Three fail at 177.5, which is very nearly 113 pi / 2."""
TANH_RATIO_SATURATES = 7.99881172
TANH_TAIL = 4.0
"""From here on, an error of a few ulps in tanh would show in 1 - tanh."""
TANH_SATURATES, ERF_SATURATES = 9.01084041595459, 3.927734375
"""The first numbers at which torch gives 1."""


class Elementary(Lanes):
    def _clip(self, x: Value, low: float, high: float) -> Value:
        """NaN passes through."""
        x = self.where(self.compare("<", x, low), low, x)
        return self.where(self.compare(">", x, high), high, x)

    def _reduce(self, x: Value, parts: Sequence[float], offset: int) -> tuple[Value, Value]:
        """With p the sum of `parts`, x = n p + rest. Returns rest, and a word with n + offset in its low bits."""
        marked = self.fma(x, 1 / sum(parts), ROUNDER + offset)
        count = self.sub(marked, ROUNDER + offset)
        for part in parts:
            x = self.exact_fma(count, -part, x)
        return x, marked

    def exp(self, x: Value) -> Value:
        """The power of two is applied in two halves, since the whole may be no normal float32."""
        rest, marked = self._reduce(self._clip(x, -104.0, 89.0), LN2_PARTS, 2 * 127)
        half = self.lshr(marked, 1)
        first, second = self.shl(half, 23), self.shl(self.isub(marked, half), 23)
        second = self.where(self.compare(">", x, -104.0), second, 0.0)  # some CPUs are slow to underflow
        return self.mul(self.mul(self.polynomial(rest, EXP), first), second)

    def _normal_exp(self, x: Value) -> Value:
        """Cheaper than `exp`, and the same above -86.9. Below, it gives 0."""
        rest, exponent = self._reduce(self._clip(x, -87.5, 89.0), LN2_PARTS, 127 - 1)
        return self.mul(self.polynomial(rest, [2 * term for term in EXP]), self.shl(exponent, 23))

    def expm1(self, x: Value) -> Value:
        near_zero = self.copysign(self.fma(self.mul(x, x), self.polynomial(x, EXPM1), x), x)
        return self.where(self.compare("<", self.abs(x), 1.0), near_zero, self.sub(self._normal_exp(x), 1.0))

    def sigmoid(self, x: Value) -> Value:
        return self.div(1.0, self.add(1.0, self._normal_exp(self.neg(x))))

    def rough_tanh(self, x: Value) -> Value:
        """Within a few ulps, like `tanh`, but that is too coarse for 1 - tanh."""
        return self._tanh_ratio(self._clip(x, -TANH_RATIO_SATURATES, TANH_RATIO_SATURATES))

    def tanh(self, x: Value) -> Value:
        return self.patched(self._tanh_ratio(x), self.compare(">", self.abs(x), TANH_TAIL), lambda: self._tanh_tail(x))

    def _tanh_ratio(self, x: Value) -> Value:
        square = self.mul(x, x)
        # Scaled so that a tiny x does not underflow in the numerator.
        above, below = (self.polynomial(square, [256 * term for term in terms]) for terms in (TANH_ABOVE, TANH_BELOW))
        return self.div(self.mul(x, above), below)

    def _tanh_tail(self, x: Value) -> Value:
        """1 - tanh = 2 u / (1 + u) with u = exp(-2 |x|), and u is so small that two terms of its series do."""
        size = self._clip(self.abs(x), TANH_TAIL, 10.0)
        rest, exponent = self._reduce(self.mul(size, -2.0), [math.log(2)], 127)
        small = self.mul(self.polynomial(rest, EXP), self.shl(exponent, 23))
        return self._near_one(x, self.mul(small, self.fma(small, -2.0, 2.0)), TANH_SATURATES)

    def erf(self, x: Value) -> Value:
        square = self.mul(x, x)
        gap = self.mul(self._normal_exp(self.neg(square)), self.polynomial(self.div(1.0, self.abs(x)), ERFC))
        near_zero = self.mul(x, self.polynomial(square, ERF))
        return self.where(self.compare(">", square, 1.0), self._near_one(x, gap, ERF_SATURATES), near_zero)

    def _near_one(self, x: Value, gap: Value, saturates: float) -> Value:
        """1 - gap with the sign of x, which reaches 1 exactly at `saturates`."""
        gap = self.where(self.compare("<", gap, 2.0**-24), 2.0**-24, gap)
        return self.copysign(self.where(self.compare("<", self.abs(x), saturates), self.sub(1.0, gap), 1.0), x)

    def _split(self, x: Value) -> tuple[Value, Value]:
        """Floats m and n with x = m 2**n, and m from sqrt(1/2) to sqrt(2). For a finite x above 0."""
        tiny = self.compare("<", x, 2.0**-126)
        normal = self.where(tiny, self.mul(x, 2.0**24), x)
        exponent = self.ashr(self.isub(normal, 0x3F3504F3), 23)
        mantissa = self.floats(self.isub(normal, self.shl(exponent, 23)))
        return mantissa, self.sub(self.to_float(exponent), self.where(tiny, 24.0, 0.0))

    def _with_log_limits(self, x: Value, logarithm: Value) -> Value:
        """`logarithm` where `_split` holds, and elsewhere what the logarithm of x is in any base."""
        logarithm = self.where(self.compare("<", x, math.inf), logarithm, x)
        logarithm = self.where(self.compare("<", x, 0.0), math.nan, logarithm)
        return self.where(self.compare("==", x, 0.0), -math.inf, logarithm)

    def log(self, x: Value) -> Value:
        mantissa, count = self._split(x)
        rest = self.sub(mantissa, 1.0)
        total = self.fma(self.mul(rest, rest), self.polynomial(rest, LOG), self.mul(count, LN2_PARTS[1]))
        return self._with_log_limits(x, self.fma(count, LN2_PARTS[0], self.add(total, rest)))

    def _wide_log2(self, x: Value) -> Value:
        """By the series of log m = 2 atanh((m - 1) / (m + 1))."""
        wide, (mantissa, count) = self.wide, self._split(x)
        mantissa = self.widen(mantissa)
        ratio = wide.div(wide.sub(mantissa, 1.0), wide.add(mantissa, 1.0))
        whole = self.widen(self._with_log_limits(x, count))
        return wide.fma(ratio, wide.polynomial(wide.mul(ratio, ratio), WIDE_LOG2), whole)

    def log2(self, x: Value) -> Value:
        return self.narrow(self._wide_log2(x))

    def log10(self, x: Value) -> Value:
        return self.narrow(self.wide.mul(self._wide_log2(x), math.log10(2)))

    def _wide_exp2(self, x: Value) -> Value:
        wide = self.wide
        x = wide.maximum(-200.0, wide.minimum(200.0, x))
        marked = wide.add(x, WIDE_ROUNDER + 1023)
        rest = wide.sub(x, wide.sub(marked, WIDE_ROUNDER + 1023))
        return wide.mul(wide.polynomial(rest, WIDE_EXP2), wide.shl(marked, 52))

    def exp2(self, x: Value) -> Value:
        return self.narrow(self._wide_exp2(self.widen(x)))

    def pow(self, x: Value, y: Value) -> Value:
        """With the special cases of C's pow. A power that float32 can hold, such as 3**2, comes out exactly."""
        size = self.abs(x)
        power = self.narrow(self._wide_exp2(self.wide.mul(self.widen(y), self._wide_log2(size))))
        power = self.where(self.ior(self.compare("==", size, 1.0), self.compare("==", y, 0.0)), 1.0, power)
        half = self.mul(y, 0.5)
        odd = self.compare("==", self.abs(self.sub(half, self.trunc(half))), 0.5)
        negative = self.iand(self.compare("<", x, 0.0), self.compare("<", size, math.inf))
        undefined = self.iand(negative, self.compare("!=", y, self.trunc(y)))
        return self.where(undefined, math.nan, self.where(odd, self.copysign(power, x), power))

    def hypot(self, x: Value, y: Value) -> Value:
        wide, a, b = self.wide, self.widen(x), self.widen(y)
        infinite = self.ior(*(self.compare("==", self.abs(side), math.inf) for side in (x, y)))  # which beats NaN
        return self.where(infinite, math.inf, self.narrow(wide.sqrt(wide.fma(a, a, wide.mul(b, b)))))

    def _waves(self, x: Value, half_pi: Sequence[float]) -> list[Value]:
        """Those of the rest of x, turned by its whole quarter turns."""
        rest, quadrant = self._reduce(x, half_pi, 0)
        square = self.mul(rest, rest)
        sine = self.fma(self.product(square, rest), self.polynomial(square, SIN), rest)  # `product` keeps sin(-0) at -0
        cosine, is_odd = self.polynomial(square, COS), self.icompare("<", self.shl(quadrant, 31), 0)
        sign = self.shl(quadrant, 30)
        signs = (self.iand(word, -(2**31)) for word in (sign, self.iadd(sign, 2**30)))
        values = self.where(is_odd, cosine, sine), self.where(is_odd, sine, cosine)
        return [self.floats(self.ixor(value, sign)) for value, sign in zip(values, signs, strict=True)]

    def _large_wave(self, x: Value, quarter_turns: int) -> Value:
        """The larger the angle, the more digits of pi it needs, and libm has them all."""
        name = ("sin", "cos")[quarter_turns]

        def body(lanes: Elementary, x: Value) -> Value:
            huge = lanes.compare(">", lanes.abs(x), LARGE_ANGLE)
            return lanes.patched(lanes._waves(x, HALF_PI_PARTS)[quarter_turns], huge, lambda: lanes.libm(name, x))

        return self.outlined(f"large_{name}", body, x)

    def waves(self, x: Value) -> Sequence[Value]:
        """The sine and the cosine. LLVM drops one that is not used."""
        usual = self._waves(x, HALF_PI_PARTS[:3])
        large = self.compare(">", self.abs(x), SMALL_ANGLE)
        return self.all_patched(usual, large, lambda: [self._large_wave(x, quarter_turns) for quarter_turns in (0, 1)])

    def sin(self, x: Value) -> Value:
        return self.waves(x)[0]

    def cos(self, x: Value) -> Value:
        return self.waves(x)[1]

    def atan2(self, y: Value, x: Value) -> Value:
        rise, run = self.abs(y), self.abs(x)
        steep = self.compare(">", rise, run)
        slope = self.div(self.where(steep, run, rise), self.where(steep, rise, run))
        slope = self.where(self.compare("==", rise, run), self.where(self.compare("==", rise, 0.0), 0.0, 1.0), slope)
        upper = self.compare(">", slope, math.tan(math.pi / 8))
        slope = self.where(upper, self.div(self.sub(slope, 1.0), self.add(slope, 1.0)), slope)
        square = self.mul(slope, slope)
        angle = self.fma(self.mul(square, slope), self.polynomial(square, ATAN), slope)
        angle = self.where(upper, self.add(angle, math.pi / 4), angle)
        angle = self.where(steep, self.sub(math.pi / 2, angle), angle)
        return self.copysign(self.where(self.icompare("<", x, 0), self.sub(math.pi, angle), angle), y)

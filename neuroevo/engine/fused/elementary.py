"""exp, log and the trigonometric functions as polynomials, since calls to libm do not vectorise.

The range reductions and coefficients are the usual single-precision ones, from Cephes and, for tanh, Eigen.
"""

import math
from collections.abc import Sequence

from neuroevo.engine.fused.lanes import Lanes, Value

ROUNDER = 1.5 * 2**23
"""Adding this to a float32 rounds it to a whole number, which then stands in its low bits."""

EXP = (1.9875691500e-4, 1.3981999507e-3, 8.3334519073e-3, 4.1665795894e-2, 1.6666665459e-1, 0.5, 1.0, 1.0)
LOG = (7.0376836292e-2, -1.1514610310e-1, 1.1676998740e-1, -1.2420140846e-1, 1.4249322787e-1, -1.6668057665e-1,
       2.0000714765e-1, -2.4999993993e-1, 3.3333331174e-1, -0.5)  # fmt: skip
TANH_ABOVE = (-2.76076847742355e-16, 2.00018790482477e-13, -8.60467152213735e-11, 5.12229709037114e-08,
              1.48572235717979e-05, 6.37261928875436e-04, 4.89352455891786e-03)  # fmt: skip
TANH_BELOW = (1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03)
SIN = (-1.9515295891e-4, 8.3321608736e-3, -1.6666654611e-1)
COS = (2.443315711809948e-5, -1.388731625493765e-3, 4.166664568298827e-2, -0.5, 1.0)
ATAN = (8.05374449538e-2, -1.38776856032e-1, 1.99777106478e-1, -3.33329491539e-1)
LN2_PARTS = (0.693359375, -2.12194440e-4)
HALF_PI_PARTS = (1.5703125, 4.837512969970703125e-4, 7.54978995489188e-8)


class Elementary(Lanes):
    def _polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        total: Value = coefficients[0]
        for coefficient in coefficients[1:]:
            total = self.fma(total, x, coefficient)
        return total

    def _clip(self, x: Value, low: float, high: float) -> Value:
        """NaN passes through."""
        x = self.where(self.compare("<", x, low), low, x)
        return self.where(self.compare(">", x, high), high, x)

    def _reduce(self, x: Value, parts: Sequence[float], offset: int) -> tuple[Value, Value]:
        """With p the sum of `parts`, x = n p + rest. Returns rest, and a word with n + offset in its low bits."""
        marked = self.fma(x, 1 / sum(parts), ROUNDER + offset)
        count = self.sub(marked, ROUNDER + offset)
        for part in parts:
            x = self.fma(count, -part, x)
        return x, marked

    def exp(self, x: Value) -> Value:
        """Gives 0 below -87.7 and infinity above 88.4, a little sooner than float32 must."""
        rest, exponent = self._reduce(self._clip(x, -88.0, 89.0), LN2_PARTS, 127)
        return self.mul(self._polynomial(rest, EXP), self.shl(exponent, 23))

    def sigmoid(self, x: Value) -> Value:
        return self.div(1.0, self.add(1.0, self.exp(self.neg(x))))

    def tanh(self, x: Value) -> Value:
        x = self._clip(x, -7.99881172, 7.99881172)
        square = self.mul(x, x)
        return self.div(self.mul(x, self._polynomial(square, TANH_ABOVE)), self._polynomial(square, TANH_BELOW))

    def log(self, x: Value) -> Value:
        tiny = self.compare("<", x, 2.0**-126)
        normal = self.where(tiny, self.mul(x, 2.0**24), x)
        exponent = self.ashr(self.isub(normal, 0x3F3504F3), 23)  # leaves a mantissa from sqrt(1/2) to sqrt(2)
        rest = self.sub(self.isub(normal, self.shl(exponent, 23)), 1.0)
        count = self.sub(self.to_float(exponent), self.where(tiny, 24.0, 0.0))
        total = self.fma(self.mul(rest, rest), self._polynomial(rest, LOG), self.mul(count, LN2_PARTS[1]))
        total = self.fma(count, LN2_PARTS[0], self.add(total, rest))
        total = self.where(self.compare("<", x, math.inf), total, x)
        return self.where(self.compare("==", x, 0.0), -math.inf, self.where(self.compare("<", x, 0.0), math.nan, total))

    def _wave(self, x: Value, quarter_turns: int) -> Value:
        """sin(x + quarter_turns * pi / 2), for |x| up to 1e6, where float32 angles are already 0.06 apart."""
        rest, quadrant = self._reduce(x, HALF_PI_PARTS, quarter_turns)
        square = self.mul(rest, rest)
        sine = self.fma(self.mul(square, rest), self._polynomial(square, SIN), rest)
        value = self.where(self.iand(quadrant, 1), self._polynomial(square, COS), sine)
        return self.floats(self.ixor(value, self.shl(self.iand(quadrant, 2), 30)))

    def sin(self, x: Value) -> Value:
        return self._wave(x, 0)

    def cos(self, x: Value) -> Value:
        return self._wave(x, 1)

    def atan2(self, y: Value, x: Value) -> Value:
        rise, run = self.abs(y), self.abs(x)
        steep = self.compare(">", rise, run)
        slope = self.div(self.where(steep, run, rise), self.where(steep, rise, run))
        slope = self.where(self.compare("==", rise, run), self.where(self.compare("==", rise, 0.0), 0.0, 1.0), slope)
        upper = self.compare(">", slope, math.tan(math.pi / 8))
        slope = self.where(upper, self.div(self.sub(slope, 1.0), self.add(slope, 1.0)), slope)
        square = self.mul(slope, slope)
        angle = self.fma(self.mul(square, slope), self._polynomial(square, ATAN), slope)
        angle = self.where(upper, self.add(angle, math.pi / 4), angle)
        angle = self.where(steep, self.sub(math.pi / 2, angle), angle)
        return self.copysign(self.where(self.icompare("<", x, 0), self.sub(math.pi, angle), angle), y)

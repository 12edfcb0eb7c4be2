"""A catalogue of expressions that between them use every compiled operation, overload and keyword."""

import functools
import math
import os
from typing import NamedTuple

import torch
from torch.nn import functional as F

from neuroevo.controllers.actions import rough_tanh

THOROUGHNESS = int(os.environ.get("NEUROEVO_THOROUGHNESS", "1"))
"""The tests that draw random inputs or programs draw this many times as many. See `make test-numerics`."""


class Variable(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype
    span: tuple[int, int] | None = None  # for whole numbers that are of interest only when small


SINGLES = {
    **dict.fromkeys("xyz", Variable((1,), torch.float32)),
    **dict.fromkeys("ij", Variable((1,), torch.int64)),
    **dict.fromkeys("mn", Variable((1,), torch.int32)),
    **dict.fromkeys("pq", Variable((1,), torch.bool)),
    "s": Variable((1,), torch.int64, (-3, 70)),
}
"""An expression of these alone works element by element."""

VARIABLES = SINGLES | {
    **dict.fromkeys("uvw", Variable((4,), torch.float32)),
    "A": Variable((2, 4), torch.float32),
    "B": Variable((4, 2), torch.float32),
    "C": Variable((2, 2), torch.float32),
    "G": Variable((3, 50), torch.float32),  # too large to unroll
    "L": Variable((5003,), torch.float32),
    "I": Variable((2, 3), torch.int64),
    "M": Variable((2, 3), torch.int32),
    "P": Variable((2, 3), torch.bool),
    "k": Variable((2,), torch.int64, (-1, 4)),
}
NAMES = {
    "torch": torch,
    "aten": torch.ops.aten,
    "F": F,
    "rough_tanh": rough_tanh,
    "inf": math.inf,
    "nan": math.nan,
    "TABLE": torch.tensor([0.0, -0.0, math.inf, math.nan, 1e-45, -3e38, 1.5, -2.0]).reshape(4, 2),
}


@functools.cache
def _compiled(source):
    return compile(source, source, "eval")


def evaluate(source, values):
    """The tensors that an expression gives."""
    results = eval(_compiled(source), NAMES | values)
    return list(results) if isinstance(results, tuple) else [results]


class Case(NamedTuple):
    source: str
    ulps: float = 0
    scale: str | None = None
    """Where terms may cancel, the size whose ulps count: an expression of the variables' absolute values."""
    free_sign: bool = False
    """Whether torch leaves the sign of a zero to the order in which it happens to work."""
    exact: bool = False
    """Whether torch's own rounding is the larger error, so that its result in float64 is right too."""
    may_stop: bool = False
    """Whether a step on the way may need more than 32 bits when the result does not."""

    @property
    def variables(self):
        return [name for name in _compiled(self.source).co_names if name in VARIABLES]


def scale_of(case, values):
    """In float64, and of the finite terms alone."""
    finite = {name: value.double().nan_to_num(0, 0, 0) for name, value in values.items()}
    sizes = {name: value.abs() for name, value in finite.items()}
    spread = {"spread": lambda name, eps: (finite[name].var(correction=0) + eps).sqrt()}
    return torch.as_tensor(evaluate(case.scale, sizes | spread)[0]).flatten()


def cases(sources, **allowances):
    """One case for each expression; semicolons and line ends divide them."""
    return [Case(source.strip(), **allowances) for source in sources.replace("\n", ";").split(";") if source.strip()]


def each(template, names):
    return ";".join(template.replace("$", name) for name in names.split())


ARITHMETIC = [
    *cases("""
        x + y; x - y; x * y; x / y; -x; x.abs(); x.rsqrt(); 1 / x; x.sign(); x.sgn(); x.square()
        x + 0; x - 0; 0 - x; x * 0; x * 1; x * -1; x - x; x / x; x / 3; x + 1e39; x * 1e-46; x * y + z; x / 0
        x.floor(); x.ceil(); x.trunc(); x.round(); x.round(decimals=0); x.frac(); x.deg2rad(); x.rad2deg()
        x.add(y, alpha=3); x.sub(y, alpha=0.1); x.add(2, alpha=0); x.add(i, alpha=3); torch.rsub(x, y, alpha=2)
        aten.add.Scalar(x, 2, 3); aten.sub.Scalar(x, 2, 3); aten.rsub.Scalar(x, 2, 3); aten.mul.Scalar(x, 3)
        x // y; x // 0.0; x // -0.1; 7 // x; x % y; x % 0.0; x % -1.5; 7 % x; x.fmod(y); x.fmod(6.2831); x // i
        x.div(y, rounding_mode="trunc"); x.div(y, rounding_mode="floor"); x.div(y, rounding_mode=None)
        aten.div.Scalar(x, 3); aten.div.Scalar_mode(x, 3, rounding_mode="floor"); aten.floor_divide.Scalar(x, 3)
        torch.remainder(7.5, x); x.copysign(y); x.copysign(-0.0); x.lerp(y, z); x.lerp(y, 0.3); x.lerp(y, 1.0)
        x.addcmul(y, z); x.addcmul(y, z, value=0.3); x.addcdiv(y, z); x.addcdiv(y, z, value=0.3)
    """),
    *cases(each("x ** $", "0 1 2 3 -1 -2 -0.5 inf -inf nan")),
    *cases(each("x ** $", "4 5 8 9 16 -3 -16 1.7 -0.3 101 1e10"), ulps=5),
    *cases(
        "x ** y; x ** i; i ** x; 2 ** x; 0.8 ** x; (-3) ** x; 1 ** x; 0 ** x; x.hypot(y); x.sqrt(); x ** 0.5", ulps=1
    ),
]
ELEMENTARY = [
    *cases(each("x.$()", "exp exp2 expm1 log log2 log10 log1p erf sigmoid"), ulps=4),
    *cases(each("x.$()", "asin acos atan sinh cosh tanh") + "; x.atan2(y)", ulps=5),
    *cases(each("m.$()", "exp exp2 expm1 log log2 log1p sin asin acos atan sinh cosh tanh erf rsqrt"), ulps=5),
    *cases("x.sin(); x.cos(); x.tan(); (x.sin(), x.cos()); G.sin(); G.cos()", ulps=8),
    *cases("G.tanh(); G % 1.5; G ** 1.5; rough_tanh(x)", ulps=5),
    *cases("p.exp(); p.sigmoid(); p.sinh(); p.acos(); m.reciprocal(); m.deg2rad(); m.atan2(n); m.copysign(x)", ulps=5),
]
ACTIVATIONS = [
    *cases("""
        x.relu(); F.relu6(x); F.leaky_relu(x); F.leaky_relu(x, 0.0); F.prelu(x, torch.tensor([-0.2])); F.softsign(x)
        F.hardtanh(x); F.hardtanh(x, 0.0, 2.5); F.hardsigmoid(x); F.hardswish(x); F.threshold(x, 0.5, -2.0); m.relu()
        F.hardtanh(m, -5, 5); F.threshold(m, 3, -2); F.hardtanh(i, 0.5, 9.5); F.threshold(i, -0.5, 2.5)
        F.hardtanh(m); F.relu6(i); F.dropout(x, 0.5, training=False)
    """),
    *cases(each("F.$(x)", "elu selu celu silu softplus logsigmoid"), ulps=6),
    *cases("F.elu(x, 0.5); aten.elu(x, 0.5, 2, 3); F.celu(x, 0.7); F.softplus(x, 3, 5); F.softplus(x, -0.5)", ulps=6),
    *cases("F.mish(x)", ulps=10),
    *cases("F.gelu(x); F.gelu(x, approximate='tanh'); F.tanhshrink(x)", ulps=5, scale="x", free_sign=True),
]
CHOICES = [
    *cases(each("x $ y; x $ 0.1; m $ n; i $ 0.5; m $ x; p $ q", "< <= > >= == !=")),
    *cases("""
        torch.where(p, x, y); torch.where(p, x, -0.0); torch.where(p, i, x); torch.where(p, 1, -1); x.where(p, nan)
        x.clamp(-1, 2); x.clamp(2, -1); x.clamp(min=0); x.clamp(max=0); x.clamp(max=-0.0); x.clamp(nan, 1)
        x.clamp_min(0.0); x.clamp_max(0.0); x.clamp(max=nan); m.clamp(-5, 5); m.clamp(max=0.5); m.clamp(n, x)
        x.masked_fill(p, -inf); x.masked_fill(p, torch.tensor(2)); m.masked_fill(p, 2.7); p.masked_fill(q, 2)
        x.isnan(); x.isinf(); x.isfinite(); i.isinf(); i.isnan(); x.isclose(y); i.nan_to_num()
        x.nan_to_num(); x.nan_to_num(-0.0, -inf, 3); x.nan_to_num(inf, nan, nan)
        x.logical_not(); x.logical_and(y); x.logical_or(i); x.logical_xor(p); i.maximum(j); i.minimum(x); p.maximum(q)
    """),
    *cases("x.maximum(y); x.minimum(y); x.max(y); x.clamp(y, z); x.clamp_min(y); x.clamp_max(y)", free_sign=True),
]
INTEGERS = [
    *cases(each("i $ j; m $ n; m $ 7; i $ -3", "+ - * / & | ^")),
    *cases(each("m $ n; m $ -7; 100 $ m", "// %") + "; i // j; m.fmod(n); i.div(j, rounding_mode='trunc')"),
    *cases(each("m $ s.int(); m $ 3; m $ 32", "<< >>") + "; i >> s; i << 3; -i; -m; i.abs(); m.abs(); ~i; i.sign()"),
    *cases(each("torch.bitwise_$(m, n); torch.bitwise_$(m, 5); torch.bitwise_$(5, m)", "left_shift right_shift")),
    *cases(each("torch.bitwise_$(6, m)", "and or xor") + ";" + each("i.$()", "floor ceil trunc round")),
    *cases("""
        p + q; p * q; p & q; p | q; p ^ q; ~p; p.sign(); p * x; m * p; p + 1; p / q; p.add(q, alpha=True); 2 - m
        i ** 2; m ** 3; m ** 20; i ** 0; i ** 2.0; i ** -1.0; m.add(n, alpha=3); m.addcmul(n, m, value=2)
        x.long(); x.int(); x.bool(); i.float(); i.int(); i.bool(); m.long(); p.float(); p.long(); x.round().long()
        aten._to_copy(x, dtype=torch.int32, layout=torch.strided, device="cpu", pin_memory=False, non_blocking=True)
        x.to(torch.int64, memory_format=torch.contiguous_format); x.clone(memory_format=torch.contiguous_format)
    """),
    *cases("i % j; i.fmod(j); i << s; i.sub(j, alpha=3); I.prod(1); M.prod()", may_stop=True),
    # Promotion goes by other rules for a tensor of no dimensions.
    *cases("M[0, 0].clamp(0, 5); 3 - M[0, 0]; 7 % M[0, 0]; M[0, 0] // 2; M + I[0, 0]; M[0, 0].clamp(I[0], u[0])"),
]
IN_PLACE = [
    *cases(each("x.clone().$_(y)", "add sub mul div remainder fmod floor_divide copysign lt eq logical_and copy")),
    *cases(each("x.clone().$_()", "neg abs floor frac sign reciprocal relu zero nan_to_num logical_not")),
    *cases(each("m.clone().__i$__(s.int())", "lshift rshift and or xor") + "; m.clone().add_(n); m.clone().gt_(x)"),
    *cases("""
        x.clone().clamp_(-1, 1); x.clone().pow_(2); x.clone().masked_fill_(p, 2); x.clone().lerp_(y, z)
        x.clone().fill_(2); u.clone().fill_(v[0]); i.clone().copy_(x, non_blocking=True); x.clone().add_(y, alpha=2)
        u.clone().cumsum_(0); aten.fill(x, 2); aten.fill(u, v[0]); aten.zero(x); aten.copy(p, x, True)
    """),
]


def sums(sources, ulps=4, **allowances):
    """Cases whose terms may cancel: they are measured against the same expression of absolute values."""
    return [case._replace(scale=case.source) for case in cases(sources, ulps=ulps, **allowances)]


REDUCTIONS = [
    *sums(each("$.sum(); $.sum(0); $.sum((0, 1), keepdim=True)", "A G"), ulps=20),
    *cases("A.mean(1, True)", ulps=1, scale="A.sum(1)"),
    *cases("G.mean()", ulps=1, scale="G.sum()"),
    *sums("A.sum(()); u[0].sum(0); I.sum(dtype=torch.float32); I.mean(dtype=torch.float32); L.sum()", exact=True),
    *sums("P.mean(0, dtype=torch.float32)"),
    *cases("""
        I.sum(); I.sum(1); M.sum(0); M.sum(1, dtype=torch.int32); P.sum(); P.sum(0, dtype=torch.bool); P.prod(1)
        C.prod(0); C.prod(1, keepdim=True); M.prod(dtype=torch.int32); M.prod(0, dtype=torch.float32)
        u.cumsum(0); A.cumsum(-2); G.cumsum(1); L.cumsum(0); I.cumsum(1); P.cumsum(0)
        M.cumsum(1, dtype=torch.int32); M.cumsum(1, dtype=torch.float32); u[:0].sum()
    """),
    *cases("u[0].cumsum(0)", free_sign=True),
    *cases(each("P.$(); A.$(1); I.$(0, True); P.$((0, 1), True); P.$(()); G.$(1)", "any all")),
    *cases(each("u.$(); A.$(0); A.$(keepdim=True); A.$(1, True); G.$(1); I.$(); u[0].$(0)", "argmax argmin")),
    *cases(each("u.$(); A.$(1); A.$(0, True); I.$(1); P.$(0)", "max min"), free_sign=True),
    *cases(each("A.$(); G.$(1, True); I.$((0, 1)); P.$(1)", "amax amin"), free_sign=True),
    *cases(each("A.$(1, correction=0, keepdim=True); A.$(0, correction=3); G.$(1)", "var std"), ulps=2),
    *cases(each("u.$(); L.$()", "var std"), ulps=2, exact=True),
    *cases("u.norm(); A.norm(1, 1); A.norm(inf, 0, True); u.norm(-inf); u.norm(0); G.norm(dim=1)", ulps=8),
    *cases("u.norm(3); u.norm(0.5); u.norm(-1); u[:1].norm(); F.normalize(u, dim=0); A.norm('fro')", ulps=8),
    *cases("torch.linalg.vector_norm(u, dtype=torch.float32)", ulps=8),
    *cases("u.softmax(0); A.softmax(0); G.softmax(1); F.softmin(u, 0)", ulps=12),
    *cases("u.log_softmax(0); A.log_softmax(0); G.log_softmax(1)", ulps=8, scale="1"),
    *cases("u.logsumexp(0); A.logsumexp((0, 1), True); I.logsumexp(1)", ulps=8, scale="1"),
]
FREE_AND_EXACT = {"free_sign": True, "exact": True}
PRODUCTS = [
    *sums("u @ v; A @ u; u @ B; A @ B; A[None] @ B[None]; torch.einsum('ij,ji->i', A, B)", free_sign=True),
    *(
        case._replace(scale=f"{case.source} + 1e-35")  # each subnormal product is rounded by itself
        for case in cases("G @ G.T; L[:2500] @ L[2503:]; L[:4000].view(4, -1) @ L[4003:]", ulps=20, **FREE_AND_EXACT)
    ),
    *sums("F.linear(u, A, v[:2]); C.addmm(A, B); u.outer(v)", free_sign=True),
    # torch applies alpha to a factor, which may overflow where the product does not.
    *sums("C.addmm(A, B, beta=0.5, alpha=2); C[0].addmv(A, u, beta=0, alpha=3)", **FREE_AND_EXACT),
    *sums("C[None].baddbmm(A[None], B[None], beta=0); C.baddbmm(A[None], B[None], beta=2, alpha=3)", **FREE_AND_EXACT),
    *sums(
        "C.addmm(A, B, beta=0); C.addmm(A, B, alpha=0); C[0].addmv(A, u, beta=0); C[0].addmv(A, u, alpha=0)",
        free_sign=True,
    ),
]
INDEXING = [
    *cases("""
        torch.cat([u, I[0], P[0]]); torch.cat([A, C], 1); torch.stack([u, v], 1); A.flip(0, 1); A.roll(1); A.roll(1, 1)
        u.repeat(2, 2); u.diff(); F.pad(A, (1, 2, 0, 1), value=-0.0); F.pad(I, (1, 0)); torch.tensor([u[0], 2.0])
        A.slice_scatter(C, 1, 1, 4, 2); A.select_scatter(u, 0, 1); aten.lift_fresh(u); u[0].roll(1)
        F.one_hot(k, 3); u.new_tensor([v[0], 1]); torch.as_tensor([k[0], 2]); torch.embedding(B, k)
        u[k]; u[k[0]]; B[k]; A[:, k]; A[k % 2, k]; u[[2, 0]]; I[0, k]; P[1, k]; G[k, k]; TABLE[k]; TABLE[k[0], k[1]]
        u.index_select(0, k); A.index_select(-1, k[0]); u.gather(0, k); A.gather(1, k[:, None], sparse_grad=True)
        F.embedding(k, B); F.embedding(k[0], TABLE, 1, scale_grad_by_freq=True, sparse=True)
        u.scatter(0, k, v); u.scatter(0, k, -0.0); A.scatter(1, k[:, None], C); I.scatter(1, k[:, None], 2.5)
        u.index_put((k,), v[:2]); B.index_put((k,), v[:2]); u.index_put((v > 0,), w[0]); u.clone().scatter_(0, k, v)
    """),
]
# An error in the mean counts against the spread. Among numbers whose squares overflow, torch gives 0 or NaN by
# where they stand in its vectors, which the last term allows for. It can lose a spread of one ulp altogether.
LAYERS = [
    *(
        Case(source, 16, f"{scale} + ({name}.norm() / 1e19).floor() * 1e39", **FREE_AND_EXACT)
        for name, source, scale in [
            ("u", "F.layer_norm(u, (4,))", "1 + u.mean() / spread('u', 1e-5)"),
            ("u", "F.layer_norm(u, (4,), v, w)", "w + v + v * u.mean() / spread('u', 1e-5)"),
            ("G", "F.layer_norm(G, (3, 50), eps=0.1)", "1 + G.mean() / spread('G', 0.1)"),
        ]
    ),
    Case("F.layer_norm(x.expand(1, 7), (7,))", free_sign=True),
]
GROUPS = {
    "arithmetic": ARITHMETIC,
    "elementary": ELEMENTARY,
    "activations": ACTIVATIONS,
    "choices": CHOICES,
    "integers": INTEGERS,
    "in_place": IN_PLACE,
    "reductions": REDUCTIONS,
    "products": PRODUCTS,
    "indexing": INDEXING,
    "layers": LAYERS,
}
CASES = [case for group in GROUPS.values() for case in group]

REFUSED = """
    x.round(decimals=1); i ** j; 2 ** i; I @ I.T; I[:, :2].addmm(I, I.T); C.baddbmm(A[None], B[None], alpha=0)
    u.scatter(0, k, v, reduce="add"); u.scatter(0, k, 2.0, reduce="multiply"); u.index_put((k,), v[:2], True)
    x.double(); x.half(); x.to(torch.uint8); u.sum(dtype=torch.float64); F.pad(u, (-1, 0)); i + 2**31
    x > torch.tensor([0.1]).double(); x.clone().mul_(torch.tensor([0.1]).double()); x ** torch.tensor([0.1]).double()
    I[0, 0] == torch.tensor([1]).byte(); x.clamp(torch.tensor([0.1]).double()); x.view(torch.int32)
"""
"""What cannot be made to equal torch, and so is left to it."""

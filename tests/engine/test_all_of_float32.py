"""Every operation, compiled and batched, against eager torch, on numbers from all of float32 and int32."""

import ctypes
import itertools
import math
import re
import zlib
from collections import defaultdict

import numpy as np
import pytest
import torch
from floats import LARGEST, SMALLEST, SPECIAL, any_floats, any_integers, float_rows, ulps_apart
from operations import (
    CASES,
    ELEMENTARY,
    GROUPS,
    REFUSED,
    SINGLES,
    THOROUGHNESS,
    VARIABLES,
    Case,
    cases,
    evaluate,
    scale_of,
)

from neuroevo.engine.fused import machine_code
from neuroevo.engine.fused.composites import COMPOSITES
from neuroevo.engine.fused.guard import Guard
from neuroevo.engine.fused.program import Program, UntraceableError
from neuroevo.engine.fused.rules import RULES
from neuroevo.engine.fused.tracer import Tracer
from neuroevo.engine.vmap import mapped

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*degrees of freedom", "ignore:The reduce argument", "ignore:There is a performance drop"
)

SINGLE_ROWS, ARRAY_ROWS, LONG_ROWS = 8192, 192, 32


def samples_for(case):
    return {name: torch.ones(VARIABLES[name].shape, dtype=VARIABLES[name].dtype) for name in case.variables}


class Compiled:
    """An expression as machine code, without the episodes around it."""

    def __init__(self, case):
        self.program = program = Program()
        program.begin_function("expression")
        tracer, samples = Tracer(program), samples_for(case)
        for sample in samples.values():
            tracer.bind(sample, program.allocate(sample.shape))
        with torch.no_grad(), Guard(tracer), tracer:
            self.forms = evaluate(case.source, samples)
        words = [tracer.ids(result, result.dtype).ravel() for result in self.forms]
        fault = program.fold("ior", np.concatenate([np.ravel(ids) for ids in (program.literal(0), *tracer.faults)]))
        self.outputs = program.allocate((1 + sum(map(len, words)),))
        program.store(self.outputs, np.concatenate([fault.ravel(), *words]))

    def __call__(self, inputs):
        """The results for each row of the inputs, and whether that row would stop a job."""
        code = machine_code.machine_code(self.program)
        function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(code.addresses["expression"])
        columns = [x.view(torch.int32) if x.is_floating_point() else x.int() for x in inputs.values()]
        words = torch.cat([column.reshape(len(column), -1) for column in columns], 1)
        batches = words.reshape(-1, code.width, words.shape[1]).mT
        scratch = torch.zeros(len(batches), self.program.slots, code.width, dtype=torch.int32)  # torch aligns it
        scratch[:, : words.shape[1]] = batches
        constants = np.array(self.program.constants, np.int32)
        tables = np.array([table.ctypes.data for table in self.program.tables], np.int64)
        addresses, stride = (constants.ctypes.data, tables.ctypes.data), 4 * scratch.stride(0)
        for batch in range(len(batches)):
            function(scratch.data_ptr() + batch * stride, *addresses)
        outputs = scratch[:, self.outputs].mT.reshape(len(words), -1)
        stopped, *results = outputs.split([1, *(form.numel() for form in self.forms)], 1)
        pairs = zip(results, self.forms, strict=True)
        return [x.view(torch.float32) if form.is_floating_point() else x for x, form in pairs], stopped[:, 0] != 0


def batched(case, inputs, forms, raised):
    """As `Compiled` gives, from the torch engine's vmap; None if that cannot batch the expression."""

    def together(rows):
        return mapped(lambda values: evaluate(case.source, values))({name: x[rows] for name, x in inputs.items()})

    sound = int((~raised).nonzero()[0])
    try:
        results = together(torch.where(raised, sound, torch.arange(len(raised))))
    except RuntimeError:
        return None
    assert [(x.shape[1:], x.dtype) for x in results] == [(x.shape, x.dtype) for x in forms], case.source
    for row in raised.nonzero()[:8, 0].tolist():
        with pytest.raises((IndexError, RuntimeError)):
            together([sound, row, sound])
    return [x.reshape(len(x), -1) for x in results], raised


def is_elementwise(case):
    return set(case.variables) <= set(SINGLES)


def draw_inputs(case, seed):
    generator = np.random.default_rng([seed, zlib.crc32(case.source.encode())])
    count = SINGLE_ROWS if is_elementwise(case) else LONG_ROWS if "L" in case.variables else ARRAY_ROWS
    inputs = {}
    for name in case.variables:
        shape, dtype, span = VARIABLES[name]
        size = math.prod(shape)
        if dtype == torch.float32:
            values = any_floats(generator, count) if name in SINGLES else float_rows(generator, count, size)
        elif span or dtype == torch.bool:
            values = generator.integers(*(span or (0, 2)), (count, size))
        else:
            values = any_integers(generator, (count, size))
        inputs[name] = torch.from_numpy(values).to(dtype).reshape(count, *shape)
    if "n" in inputs:
        inputs["n"][inputs["n"] == -1] = -2  # torch ends the process if it has to divide the lowest int32 by -1
    floats = [name for name in "xy" if name in inputs]
    for name, values in zip(floats, np.meshgrid(*[SPECIAL] * len(floats)), strict=True):
        inputs[name][: values.size, 0] = torch.from_numpy(values.ravel())
    return inputs


def on_each_row(source, inputs, forms, rows):
    """What eager torch gives for each of `rows` alone, and whether it raises an error."""
    results, raised = [], []
    for row in rows:
        try:
            results.append(evaluate(source, {name: values[row] for name, values in inputs.items()}))
            raised.append(False)
        except IndexError, RuntimeError:
            results.append(forms)
            raised.append(True)
    return [torch.stack(column).reshape(len(rows), -1) for column in zip(*results, strict=True)], torch.tensor(raised)


def by_torch(case, inputs, forms):
    count = len(next(iter(inputs.values())))
    if is_elementwise(case):
        try:
            return evaluate(case.source, inputs), torch.zeros(count, dtype=torch.bool)
        except RuntimeError:  # some row divides by zero
            pass
    return on_each_row(case.source, inputs, forms, range(count))


def agree(case, got, expected):
    """For each element: within the case's ulps, with NaN for NaN, and with the same sign if both are zero."""
    if not expected.is_floating_point():
        return got == expected
    opposite_zeros = (got == 0) & (expected == 0) & (got.signbit() != expected.signbit())
    return (ulps_apart(got, expected) <= case.ulps) & (~opposite_zeros | case.free_sign)


def agree_at_scale(case, got, expected, scale):
    """If the terms' sizes add up to more than float32 holds, it is their order that decides what overflows."""
    gap = (got.double() - expected.double()).abs()
    return ((gap > 0) & (gap <= case.ulps * (2.0**-23 * scale + SMALLEST))) | (scale > LARGEST)


def is_excused(case, values, got, expected):
    """Whether a row's first result, though not within the ulps of `expected`, is as right."""
    # torch has one code for the bulk of a tensor and another for its tail. Where they differ, either is right.
    opinions = [expected, evaluate(case.source, values)[0].flatten()]
    if case.exact:
        opinions.append(evaluate(case.source, {name: x.double() for name, x in values.items()})[0].float().flatten())
    close = [agree(case, got, opinion) for opinion in opinions]
    if case.scale:
        close += [agree_at_scale(case, got, opinion, scale_of(case, values)) for opinion in opinions]
    return torch.stack(close).any(0).all()


def differences(case, compiled, inputs):
    expected, raised = by_torch(case, inputs, compiled.forms)
    yield from wrong_rows("compiled", case, inputs, compiled(inputs), expected, raised)
    if played := batched(case, inputs, compiled.forms, raised):
        # Batched, torch adds up a long product's terms one after another.
        allowed = case._replace(ulps=1000) if "L" in case.variables and "@" in case.source else case
        yield from wrong_rows("batched", allowed, inputs, played, expected, raised)


def wrong_rows(engine, case, inputs, played, expected, raised):
    """Describes each row for which the engine neither gives what torch does nor rightly stops the job."""
    got, stopped = played
    too_wide = torch.zeros_like(raised)
    for result in expected:
        if not result.is_floating_point():
            too_wide |= ((result.long() >= 2**31) | (result.long() <= -(2**31))).any(1)
    assert not stopped.all()
    same = torch.stack([agree(case, *pair).all(1) for pair in zip(got, expected, strict=True)]).all(0)
    fine = torch.where(stopped, raised | too_wide | case.may_stop, same & ~raised)
    for row in (~fine).nonzero()[:, 0].tolist():
        values = {name: column[row] for name, column in inputs.items()}
        comparable = len(got) == 1 and not stopped[row] and not raised[row]
        if comparable and is_excused(case, values, got[0][row], expected[0][row]):
            continue
        given = {name: value.flatten()[:8].tolist() for name, value in values.items()}
        ours = "stops" if stopped[row] else [result[row, :8].tolist() for result in got]
        theirs = "raises" if raised[row] else [result[row, :8].tolist() for result in expected]
        yield f"{case.source} of {given}: {engine} {ours}, torch {theirs}"


def assert_equal_to_torch(group):
    found = []
    for case in group:
        compiled = Compiled(case)
        eager = evaluate(case.source, samples_for(case))
        assert [(x.shape, x.dtype) for x in compiled.forms] == [(x.shape, x.dtype) for x in eager], case.source
        rounds = (differences(case, compiled, draw_inputs(case, seed)) for seed in range(THOROUGHNESS))
        found += itertools.islice(itertools.chain.from_iterable(rounds), 3)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("group", GROUPS)
def test_compiled_and_batched_operations_equal_torch(group):
    assert_equal_to_torch(GROUPS[group])


def test_operations_with_rare_paths_equal_torch_without_avx512(monkeypatch):
    if "+avx512f" in machine_code._host()[1]:
        monkeypatch.setattr(machine_code, "_host", lambda: ("haswell", ""))
    assert_equal_to_torch(cases("x.tanh(); x.sin(); x.exp(); x ** y; x % y; i * j; u.cumsum(0); TABLE[k]", ulps=8))


@pytest.mark.parametrize("case", cases(REFUSED), ids=lambda case: case.source)
def test_what_cannot_equal_torch_does_not_compile(case):
    evaluate(case.source, samples_for(case))
    with pytest.raises(UntraceableError):
        Compiled(case)


def test_the_catalogue_uses_every_overload_and_argument_of_every_compiled_operation(monkeypatch):
    used, dispatch = defaultdict(set), Tracer.__torch_dispatch__

    def recording(tracer, func, types, args=(), kwargs=None):
        names = [argument.name for argument in func._schema.arguments]
        # torch leaves out the arguments that are at their defaults.
        used[func] |= {*names[: len(args)], *(kwargs or ())}
        return dispatch(tracer, func, types, args, kwargs)

    monkeypatch.setattr(Tracer, "__torch_dispatch__", recording)
    for case in CASES:
        Compiled(case)
    for case in cases(REFUSED):
        with pytest.raises(UntraceableError):
            Compiled(case)
    unused = []
    for name in {*RULES, *COMPOSITES}:
        packet = getattr(torch.ops.aten, name)
        overloads = [
            overload for overload in (getattr(packet, each) for each in packet.overloads()) if reaches_a_rule(overload)
        ]
        assert overloads, name
        unused += [
            f"{op}: {each.name}" for op in overloads for each in op._schema.arguments if each.name not in used[op]
        ]
    assert not unused, "\n".join(sorted(unused))


def reaches_a_rule(overload):
    """The rest serve TorchScript, write to `out`, are made of other operations, or run on GPUs alone."""
    has_kernel = torch._C._dispatch_has_kernel(overload.name())
    return has_kernel and not (
        overload._schema.is_mutable or overload._can_decompose() or "out_dtype" in str(overload._schema)
    )


@pytest.mark.parametrize("case", [case for case in ELEMENTARY if case.variables == ["x"]], ids=lambda case: case.source)
def test_elementary_functions_equal_torch_on_an_even_grid_of_all_bit_patterns(case):
    on_rows = case._replace(source=re.sub(r"\bx\b", "L", case.source))
    compiled, count = Compiled(on_rows), 32 * VARIABLES["L"].shape[0]
    spacing, grids = 2**32 // count, THOROUGHNESS**2
    for first in np.linspace(0, spacing, grids, endpoint=False, dtype=int).tolist():
        inputs = {"L": (first + spacing * torch.arange(count)).int().view(torch.float32).view(32, -1)}
        for got, expected in zip(compiled(inputs)[0], evaluate(on_rows.source, inputs), strict=True):
            wrong = ~agree(case, got, expected)
            for x, result, bulk in zip(*(each[wrong][:, None] for each in (inputs["L"], got, expected)), strict=True):
                assert is_excused(case, {"x": x}, result, bulk), f"{x.item()}: {result.item()}, torch {bulk.item()}"


def results_of(source, x):
    """Compiled and by torch, for a multiple of 32 numbers."""
    (got,), _ = Compiled(Case(source))({"x": x[:, None]})
    return got[:, 0], evaluate(source, {"x": x})[0]


@pytest.mark.parametrize(
    ("source", "low", "high"),
    [
        ("-torch.log(1 - x.tanh() ** 2)", -10, 10),
        ("(1 - x.erf()).log()", 0, 5),
        ("torch.stack([x, x * 0]).softmax(0)[0].log()", -110, -80),
        ("x.sigmoid().log()", -110, -80),
        ("(1 - x.sigmoid()).log()", 0, 20),
        ("x.exp().log()", 85, 90),
        ("1 / x.sin()", 1e9, 2e9),
        ("1 / F.softplus(x)", -100, -80),
        ("F.elu(x).log1p()", -16.5, 0),
        ("x.cosh().log()", 85, 88.7),
    ],
)
def test_expressions_that_magnify_an_error_equal_torch(source, low, high):
    got, expected = results_of(source, torch.linspace(low, high, 2**15 * THOROUGHNESS))
    # Even a correctly rounded result differs from torch's, by one ulp, for about one input in a thousand.
    assert torch.isclose(got, expected, rtol=1e-3, atol=1e-4, equal_nan=True).float().mean() > 0.995
    assert (got.isfinite() == expected.isfinite()).all()


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="other builds of torch saturate elsewhere")
@pytest.mark.parametrize(("source", "near"), [("x.tanh()", 9.01), ("x.erf()", 3.925), ("x.sigmoid()", 16.635)])
def test_functions_saturate_at_the_very_number_at_which_torch_does(source, near):
    neighbours = torch.tensor(near).view(torch.int32) + torch.arange(-(2**15), 2**15, dtype=torch.int32)
    got, expected = results_of(source, neighbours.view(torch.float32))
    assert 0 < (expected == 1).float().mean() < 1
    assert torch.equal(got == 1, expected == 1)


@pytest.mark.parametrize("source", ["x.tanh()", "x.sin()", "x.cos()", "x % 0.1"])
def test_a_lane_on_a_rare_path_does_not_change_its_neighbours(source):
    calm = torch.linspace(-3, 3, 2048)
    mixed = calm.index_fill(0, torch.arange(0, 2048, 8), 1e12)
    assert torch.equal(results_of(source, calm)[0][calm == mixed], results_of(source, mixed)[0][calm == mixed])

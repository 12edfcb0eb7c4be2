"""Compiles a program for this CPU, or loads it from the cache."""

import functools
from pathlib import Path
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm

from neuroevo.core import cache
from neuroevo.engine import noise
from neuroevo.engine.fused.emit import emit_module
from neuroevo.engine.fused.program import Program

SMALL_PROGRAM_SLOTS = 256
"""A program this small waits on its own results, not on memory, so two registers of lanes at once run faster."""


class MachineCode(NamedTuple):
    addresses: dict[str, int]  # of each function of the program
    width: int  # lanes
    owner: llvm.ExecutionEngine  # the code lives as long as this does


@functools.cache
def _host() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target_machine() -> llvm.TargetMachine:
    cpu, features = _host()
    return llvm.Target.from_default_triple().create_target_machine(cpu=cpu, features=features, opt=2, jit=True)


_loaded: dict[str, MachineCode] = {}


def machine_code(program: Program, episodes: int = 1) -> MachineCode:
    """Each lane plays `episodes` of one genome at once."""
    avx512 = "+avx512f" in _host()[1].split(",")
    width = (16 if avx512 else 8) * (2 if program.slots <= SMALL_PROGRAM_SLOTS else 1)
    sources = [cache.source_key(str(path)) for path in (*sorted(Path(__file__).parent.glob("*.py")), noise.__file__)]
    shape = len(program.tables), program.slots, program.weights, width, episodes
    name = "episode-" + cache.key(program.functions, shape, _host(), llvmlite.__version__, sources)
    if name not in _loaded:
        code = cache.read(name)
        if code is None:
            cache.announce_compiling()
            code = _compile(emit_module(program, width, avx512=avx512, episodes=episodes))
            cache.write(name, code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _loaded[name] = MachineCode(
            {each: engine.get_function_address(each) for each in program.functions}, width, engine
        )
    return _loaded[name]


def _compile(source: str) -> bytes:
    machine, module = _target_machine(), llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False  # the code is vectors already
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)

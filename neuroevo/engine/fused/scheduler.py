"""Feeds episodes through the lanes of any traced program. A lane that has finished takes the next episode."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir

from neuroevo.core.kernels import Intrinsic, allocating_kernel, intrinsic, kernel

PATIENCE = 3
"""Starting episodes costs all lanes about this many steps, so finished lanes wait until they have lost as much."""

CACHE_LINE = 64
Index = np.uint64  # unsigned, so that numba does not test for negative indices


@intrinsic
def _call(
    typing: object,
    address: numba.types.Integer,
    scratch: numba.types.Array,
    constants: numba.types.Array,
    tables: numba.types.Array,
) -> Intrinsic:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        arrays = zip(signature.args[1:], arguments[1:], strict=True)
        pointers = [context.make_array(kind)(context, builder, value).data for kind, value in arrays]
        function = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), pointers)
        return context.get_dummy_value()

    return numba.none(address, scratch, constants, tables), emit


@kernel
def _load_genome(scratch: np.ndarray, first: Index, width: Index, genome: np.ndarray) -> None:
    """Spread the bytes of `genome` down one lane, which starts at `first`."""
    whole = Index(len(genome) // 4)
    for slot in range(whole):
        word = Index(0)
        for byte in range(4):
            word |= Index(genome[Index(4) * slot + Index(byte)]) << Index(8 * byte)
        scratch[first + slot * width] = word
    if len(genome) % 4:
        word = Index(0)
        for byte in range(len(genome) % 4):
            word |= Index(genome[Index(4) * whole + Index(byte)]) << Index(8 * byte)
        scratch[first + whole * width] = word


@allocating_kernel
def play_episodes(
    plan: np.ndarray,
    constants: np.ndarray,
    tables: np.ndarray,
    genomes: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    episode_scores: np.ndarray,
    last_states: np.ndarray,
    job: int,
    end: int,
) -> bool:
    """Play jobs `job` to `end`, a job being one episode of one genome. Returns whether any lane had a fault.

    `plan` holds the addresses of start, step and judge, the width, how many jobs a lane plays `together`, and the
    `Slots`. `genomes` is the bytes of (runs, population, genes). `starts` (runs, episodes, noise), `episode_scores`
    (4, jobs) and `last_states` (words, jobs) are viewed as int32; `last_states` receives each job's last
    `EpisodeState`, and may have no rows. `together` divides the episodes, `job` and `end`.
    """
    start, step, judge, width, together = plan[:5]
    genome_at, start_at, key_at, fresh_at, active_at, fault_at, scores_at, state_at, slots = plan[5:]
    size = slots * width  # of the scratch memory of one of a lane's episodes
    padded = np.zeros(together * size + CACHE_LINE // 4, np.int32)
    scratch = padded[(-np.int64(padded.ctypes.data) % CACHE_LINE) // 4 :]
    active = scratch[active_at * width : (active_at + 1) * width] if together == 1 else np.zeros(width, np.int32)
    playing = np.full(width, -1)
    population, episodes = genomes.shape[1], keys.shape[1]
    run, genome, episode = job // (episodes * population), job // episodes % population, job % episodes
    while True:
        busy = 0
        for lane in range(width):
            if not active[lane]:
                for part in range(together if playing[lane] >= 0 else 0):
                    done, first = Index(playing[lane] + part), part * size + lane
                    for row in range(4):
                        episode_scores[row, done] = scratch[Index(first + (scores_at + row) * width)]
                    for row in range(len(last_states)):
                        last_states[row, done] = scratch[first + (state_at + row) * width]
                playing[lane] = job if job < end else -1
                if job < end:
                    _load_genome(scratch, Index(genome_at * width + lane), Index(width), genomes[run, genome])
                    for part in range(together):
                        first = part * size + lane
                        for row in range(starts.shape[2]):
                            scratch[Index(first + (start_at + row) * width)] = starts[run, episode + part, row]
                        scratch[Index(first + key_at * width)] = keys[run, Index(episode + part)]
                        scratch[Index(first + fresh_at * width)] = 1
                    job, episode = job + together, episode + together
                    if episode == episodes:
                        genome, episode = genome + 1, 0
                        if genome == population:
                            run, genome = run + 1, 0
            busy += playing[lane] >= 0
        if not busy:
            _in_any_episode(scratch[fault_at * width : together * size], size, together, active)
            return _count(active) > 0
        _call(start, scratch, constants, tables)
        lost = 0
        while busy and (lost < PATIENCE * width or job == end):
            _call(step, scratch, constants, tables)
            if together > 1:
                _in_any_episode(scratch[active_at * width : together * size], size, together, active)
            busy = _count(active)
            lost += width - busy
        _call(judge, scratch, constants, tables)


@kernel
def _in_any_episode(flags: np.ndarray, size: int, together: int, of_lanes: np.ndarray) -> None:
    """Joins a slot of each of a lane's episodes. `flags` begins at that of the first."""
    pairs, of_pairs = flags.view(np.int64), of_lanes.view(np.int64)  # two lanes at once
    for pair in range(Index(len(of_pairs))):
        found = pairs[pair]
        for part in range(1, together):
            found |= pairs[Index(part * (size // 2)) + pair]
        of_pairs[pair] = found


@kernel
def _count(flags: np.ndarray) -> int:
    """For a multiple of eight zeros and ones."""
    total = 0
    for first in range(Index(len(flags) // 8)):
        for lane in range(8):
            total += flags[Index(8) * first + Index(lane)]
    return total

"""Jobs compute in float32, whatever default the program around them has set."""

from collections.abc import Iterator
from contextlib import contextmanager

from neuroevo.core.errors import say_once


@contextmanager
def float32_by_default() -> Iterator[None]:
    """Also a decorator. Tensors that are made in float64 on purpose stay so."""
    import torch  # which reports, that share a module with its callers, need not wait for

    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        if {before, torch.get_default_dtype()} != {torch.float32}:
            say_once("Jobs keep torch's default dtype at float32; write dtype=torch.float64 where a world needs it.")
        torch.set_default_dtype(before)

"""The Python API. It needs no Hydra."""

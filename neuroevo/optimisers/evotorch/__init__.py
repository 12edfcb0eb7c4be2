"""Six of EvoTorch's searchers as optimisers. Only `searchers` and `quiet_evotorch` import EvoTorch."""

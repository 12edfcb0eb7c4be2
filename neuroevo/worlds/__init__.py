"""The built-in worlds, and the tensors and exact optimum of tabular ones."""

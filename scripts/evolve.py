"""The same as `neuroevo evolve`."""

# Hydra's tab completion for fish serves only scripts in which it finds the words @hydra.main.

from neuroevo.cli.main import main

if __name__ == "__main__":
    main("evolve")

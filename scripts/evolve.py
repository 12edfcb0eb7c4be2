"""The same as `neuroevo evolve`."""

from neuroevo.cli.main import main

if __name__ == "__main__":
    main("evolve")

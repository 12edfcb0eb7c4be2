"""The same as `neuroevo replay`."""

from neuroevo.cli.main import main

if __name__ == "__main__":
    main("replay")

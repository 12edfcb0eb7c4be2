"""The same as `neuroevo reproduce`."""

from neuroevo.cli.main import main

if __name__ == "__main__":
    main("reproduce")

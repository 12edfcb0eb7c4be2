"""The same as `neuroevo report`."""

from neuroevo.cli.main import main

if __name__ == "__main__":
    main("report")

"""Times neuroevo beside its baselines and prints Markdown tables. Run it on an otherwise idle machine.

Usage: python benchmarks/run.py [PART ...]. A part is peers, processes, widths, papers, lifelong, length, paths, or
one path such as method=eql; the default is all. `make benchmark` installs the baselines first.
"""

import sys

import headline
import lifelong
from paths import paths

PARTS = {
    "peers": headline.peers,
    "processes": headline.whole_processes,
    "widths": headline.widths,
    "papers": headline.papers,
    "lifelong": lifelong.speed,
    "length": lifelong.length,
    "paths": paths,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        if "=" in part:
            paths(only=part)
        elif part in PARTS:
            PARTS[part]()
        else:
            sys.exit(f"there is no part {part}; choose from {', '.join(PARTS)}, or a path such as method=eql")

# The genome that suits the method and the world
kind: null
bits: null  # (8) for each gene, 1 to 16
low: null  # (-4) the range of a gene; real genes only start within it
high: null  # (4)
gray: null  # (false) Gray code in place of plain binary

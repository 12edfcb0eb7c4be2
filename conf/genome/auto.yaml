# The genome that suits the method and the world
kind: null
bits: null  # (8) for each gene, 1 to 16
low: null  # (-4) the range of a gene; real genes only start within it
high: null  # (4)
gray: null  # (false) Gray code in place of plain binary
start: null  # (random) where a fresh search begins; net for the network's own weights, as for a module from Python
draw: null  # (uniform) first real genes: within the range; normal; or lecun, about one fresh network for each run
spread: null  # (0.1) the standard deviation of normal and lecun
evolve_frozen: null  # (false) evolve parameters with requires_grad=False too

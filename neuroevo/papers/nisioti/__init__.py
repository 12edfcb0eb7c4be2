"""The lifelong benchmark of Nisioti et al. (arXiv 2610.01583), with `memory_ga` beside its GA and ES."""

# Remember a cue along a corridor, and turn that way at its end
_target_: neuroevo.worlds.tmaze.TMaze
length: 10  # steps from the start to the junction
step_limit: null  # (twice the shortest path)

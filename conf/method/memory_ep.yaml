# Evolutionary programming on action tables, with an archive (Beigi et al., section 2)
defaults: [_survival, _archive, _self_]
_target_: neuroevo.evolution.memory_ep.MemoryEP
tournament_size: null  # (10) the rivals that each parent and mutant meets

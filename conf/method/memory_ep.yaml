# Evolutionary programming on action tables, with an archive (Beigi et al., section 2)
defaults: [_survival, _archive, _self_]
name: memory_ep
_target_: neuroevo.optimisers.memory_ep.MemoryEP
evaluator: table
tournament_size: null  # (10) the rivals that each parent and mutant meets

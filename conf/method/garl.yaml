# A genetic algorithm on action tables, with selection within families (Beigi et al., Figure 3)
defaults: [_survival, _archive, _self_]
name: garl
_target_: neuroevo.optimisers.garl.Garl
evaluator: table
children: null  # (4) of each couple
crossover: null  # (0.8) the chance for each child
crossover_kind: null  # (one_point), two_point

# The GA on Q-tables that learn, but pass on only their genes (Kassahun & Sommer, chapter 5)
defaults: [_genetic, _learning_rule, _hybrid, _self_]
name: darwin
_target_: neuroevo.optimisers.ga.GA
evaluator: life
heritability: null  # (0) the share of what was learned that is written back to the genes

# The GA on Q-tables that pass on what they learn (Kassahun & Sommer, chapter 5)
defaults: [_genetic, _learning_rule, _hybrid, _self_]
name: lamarck
_target_: neuroevo.optimisers.ga.GA
evaluator: life
heritability: null  # (1) the share of what was learned that is written back to the genes

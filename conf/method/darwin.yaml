# The GA on Q-tables that learn, but pass on only their genes (Kassahun & Sommer, chapter 5)
defaults: [_genetic, _learning_rule, _hybrid, _self_]
_target_: neuroevo.hybrids.lamarck_darwin.Darwin
heritability: null  # (0) the share of what was learned that is written back to the genes

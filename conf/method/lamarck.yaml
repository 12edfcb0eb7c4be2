# The GA on Q-tables that pass on what they learn (Kassahun & Sommer, chapter 5)
defaults: [_genetic, _learning_rule, _hybrid, _self_]
_target_: neuroevo.hybrids.lamarck_darwin.Lamarck
heritability: null  # (1) the share of what was learned that is written back to the genes

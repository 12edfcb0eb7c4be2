# EvoTorch's CoSyNE: a GA that also shuffles each weight among the genomes
defaults: [_searcher, _self_]
name: cosyne
_target_: neuroevo.optimisers.evotorch.cosyne.CoSyNE
evaluator: episodes
population: null  # (100) a generation after the first scores half as many again
tournament_size: null  # (4)
mutation: null  # (0.3) the chance for each weight of a child
permute_all: null  # (false) shuffle the weights of fit genomes as much as those of unfit ones

# A hidden layer that also sees its own last activations
_target_: neuroevo.controllers.networks.Elman
hidden: null  # units, or a list for several layers, of which the first is fed back
activation: null  # sigmoid, tanh or relu
bias: null

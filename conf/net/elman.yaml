# One hidden layer that also sees its own last activations
_target_: neuroevo.controllers.networks.Elman
hidden: null
activation: null  # sigmoid, tanh or relu
bias: null

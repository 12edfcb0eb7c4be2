# A hidden layer that also sees the last outputs
_target_: neuroevo.controllers.networks.Jordan
hidden: null  # units, or a list for several layers
activation: null  # sigmoid, tanh or relu
bias: null

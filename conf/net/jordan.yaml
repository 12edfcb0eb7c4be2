# One hidden layer that also sees the last outputs
_target_: neuroevo.controllers.networks.Jordan
hidden: null
activation: null  # sigmoid, tanh or relu
bias: null

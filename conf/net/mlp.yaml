# One hidden layer and no memory
_target_: neuroevo.controllers.networks.MLP
hidden: null
activation: null  # sigmoid, tanh or relu
bias: null

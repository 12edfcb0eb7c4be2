# Hidden layers and no memory
_target_: neuroevo.controllers.networks.MLP
hidden: null  # units, or a list for several layers: [16,16]
activation: null  # sigmoid, tanh or relu
bias: null

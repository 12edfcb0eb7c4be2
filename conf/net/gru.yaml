# A gated recurrent unit and a linear output layer
_target_: neuroevo.controllers.networks.GRU
hidden: null
bias: null

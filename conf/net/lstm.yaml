# A long short-term memory cell and a linear output layer
_target_: neuroevo.controllers.networks.LSTM
hidden: null
bias: null

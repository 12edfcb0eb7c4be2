# One layer of weights from the observation to the outputs
_target_: neuroevo.controllers.networks.Linear
bias: null

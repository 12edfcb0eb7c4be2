# The network that suits the world
hidden: null
activation: null
bias: null

"""Every way in which a network gets at its parameters, so that each genome's weights take their place in all."""

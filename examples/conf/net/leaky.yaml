_target_: own_network.Leaky
hidden: 6

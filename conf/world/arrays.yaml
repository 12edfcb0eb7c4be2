# A Markov decision process from the arrays P and R, laid out as in pymdptoolbox
_target_: neuroevo.worlds.arrays.ArrayWorld
P: null  # (actions, states, states): the chance of each next state
R: null  # (states, actions), (states,) or (actions, states, states)
path: null  # in place of those two, an .npz file that holds them
start: null  # (any state that is not terminal) a state, or a list of equally likely ones
terminal: null  # states that end the episode, besides those that are never left and pay nothing
step_limit: 100
observation: null  # (one_hot up to 256 states, else binary)

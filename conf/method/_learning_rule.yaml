# The Q-learning update and its exploration. A null takes the world's value, or else the one in brackets.
learning_rate: null  # (0.1)
discount: null  # (0.99)
exploration: null  # (epsilon_greedy), softmax
epsilon: null  # (0.1)
temperature: null  # (0.1) of softmax

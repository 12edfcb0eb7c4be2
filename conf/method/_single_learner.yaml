# The episodes of a method that learns alone
max_steps: null  # (the world's step limit) of a learning episode
episodes_per_generation: null  # if set, `generations` gives a task's length, and each is this many episodes

# The world's own tasks
tasks: null  # each a set of world settings, with an optional length: {goal: 11, generations: 40}
repeat: 1

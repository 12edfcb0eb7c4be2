# Sutton's 6x9 maze; case=random moves the goal
_target_: neuroevo.worlds.mazes.SuttonMaze
start: [2, 0]  # row, column
goal: [0, 8]
step_limit: 100
observation: one_hot  # binary, one_hot or walls
observe_goal: false
near_misses: false  # a hint: the fitness of a path that is cut off counts its true distance to the goal

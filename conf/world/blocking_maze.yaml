# A maze whose short route closes in the second task (Sutton & Barto)
_target_: neuroevo.worlds.mazes.BlockingMaze
start: [5, 3]  # row, column
goal: [0, 8]
wall: null  # ([0, 7], then [1, 8]) the first and last column of the wall in row 3
step_limit: 100
observation: one_hot  # binary, one_hot or walls
observe_goal: false
near_misses: false  # a hint: the fitness of a path that is cut off counts its true distance to the goal

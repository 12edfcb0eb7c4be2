# A maze in which a shorter route opens in the second task (Sutton & Barto)
_target_: neuroevo.worlds.mazes.ShortcutMaze
start: [5, 3]  # row, column
goal: [0, 8]
wall: null  # ([1, 8], then [1, 7]) the first and last column of the wall in row 3
step_limit: 100
observation: one_hot  # binary, one_hot or walls
observe_goal: false
near_misses: false  # a hint: the fitness of a path that is cut off counts its true distance to the goal

# Sutton's maze with pits that hold the agent (Beigi et al.); its own case is 100 sampled tasks
_target_: neuroevo.worlds.mazes.PitMaze
start: [2, 0]  # row, column
goal: [0, 8]
pits: [[0, 2], [4, 2], [5, 2], [3, 7], [4, 7], [5, 7]]
stay: null  # (sampled for each task; 0.5 in a task that you list) the chance to stay in a pit, or a list with one a pit
step_limit: 1600
observation: one_hot  # binary, one_hot or walls
observe_goal: false
near_misses: false  # a hint: the fitness of a path that is cut off counts its true distance to the goal

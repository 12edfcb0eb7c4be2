# A maze from the file world.path: characters, integers, a contest maze or MovingAI
_target_: neuroevo.worlds.map.MapWorld
path: null
start: null  # (the file's) [row,column] from 0 at the top left, or a list of those
goal: null  # (the file's)
use_openings: true  # gaps in the outer wall stand in for a start or goal that is not marked
step_limit: null  # (four times the shortest path, and at least 32)
pit_stay: 0.5  # the chance that a sticky pit holds the agent for a step
observation: null  # (one_hot up to 256 cells, else binary), walls
observe_goal: false
near_misses: false  # a hint: the fitness of a path that is cut off counts its true distance to the goal

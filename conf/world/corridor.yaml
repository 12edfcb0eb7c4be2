# The four-cell robot world of Kassahun & Sommer; its own tasks are case C
_target_: neuroevo.worlds.corridor.Corridor
start: null  # a state from 0 to 15, a list of them, or all
goal: null
goal_terminates: true
step_limit: 32
fitness_discount: 0.8
observation: binary  # binary, one_hot or walls
observe_goal: false
action_code: binary  # binary or argmax

# Corridor: the two paths share no state
tasks: [{start: 15, goal: 0}, {start: 1, goal: 11}]
repeat: 1

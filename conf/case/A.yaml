# Corridor: the new path lies within the old one
tasks: [{start: 7, goal: 15}, {start: 5, goal: 15}]
repeat: 1

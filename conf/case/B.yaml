# Corridor: the two paths share some states
tasks: [{start: 3, goal: 11}, {start: 7, goal: 15}]
repeat: 1

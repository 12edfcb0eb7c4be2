# The world's physics is scaled, by factors that each run draws
change: physics_scale
count: 10  # distinct tasks, of which the first is unchanged
repeat: 2
scale: null  # (2, or the world's) factors are log-uniform from 1 / scale to scale

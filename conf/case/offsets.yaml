# Any world: the observation is shifted, by offsets that each run draws
change: observation_offset
count: 10  # distinct tasks, of which the first is unchanged
repeat: 2
scale: null  # (1, or the world's) the offsets' standard deviation, or a list with one for each observation

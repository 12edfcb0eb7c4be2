# The settings of both planners. A null takes the world's value, or else the one in brackets.
objective: null  # (optimum, within the step limit; discounted, without one, if you set a discount below 1)
discount: null  # (1; 0.8 on the corridor)
tolerance: null  # (1e-12) values have settled once no backup changes one by this much
max_sweeps: null  # (some seconds of work) reaching it is an error

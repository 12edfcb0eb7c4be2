# Monte Carlo control with exploring starts (Kassahun & Sommer, section 2.3)
defaults: [_single_learner, _self_]
name: monte_carlo
_target_: neuroevo.learning.monte_carlo.MonteCarlo
discount: null  # (the world's, or else 0.99)
visits: null  # (first), every
step_size: null  # (1/n, the mean of all returns) a constant one forgets old returns

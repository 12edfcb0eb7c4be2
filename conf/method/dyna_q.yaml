# Q-learning that also replays remembered steps; with method.bonus, Dyna-Q+ (Sutton & Barto)
defaults: [_learning_rule, _single_learner, _self_]
name: dyna_q
_target_: neuroevo.learning.dyna.DynaQ
planning_steps: null  # (10) replayed after each step in the world
bonus: null  # (0) a replayed step earns this much more, times the root of the steps since it was last tried
outcomes_kept: null  # (1, or 32 in a noisy world) the latest outcomes of each action, which it replays

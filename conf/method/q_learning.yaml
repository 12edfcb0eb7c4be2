# Tabular Q-learning (Kassahun & Sommer, chapter 3)
defaults: [_learning_rule, _single_learner, _self_]
name: q_learning
_target_: neuroevo.learning.q_learning.QLearning

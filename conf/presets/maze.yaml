# Sutton's maze, and those that are made from it
all:
  episodes: 100
q_learning, dyna_q, eql, life, monte_carlo, model_transfer:
  discount: 0.95
q_learning, dyna_q, model_transfer:
  max_steps: 10000

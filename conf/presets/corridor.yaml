# The settings of Kassahun & Sommer, and ours where they give none
all:
  runs: 300
  episodes: 100
  hidden: 6
  activation: sigmoid
  bias: false
ga, policy_ga, cmaes, snes, xnes, pgpe, cem, cosyne, garl, memory_ep, eql:
  population: 50
ga, policy_ga, lamarck, darwin:
  crossover: 0.2
  mutation: 0.05
q_learning, dyna_q, eql, life:
  learning_rate: 0.3
q_learning, dyna_q, eql, life, model_transfer:
  discount: 0.3
q_learning, dyna_q, model_transfer:
  max_steps: 10000
value_iteration: {discount: 0.8}
policy_iteration: {discount: 0.8}
monte_carlo: {discount: 0.8, max_steps: 50}
policy_ga: {generations: 50}
life: {low: -1, high: 1, sigma: 0.1}  # the genes span the rewards
lamarck: {kind: bits}
darwin: {kind: bits}

# The settings of Beigi et al., on top of maze.yaml
all:
  runs: 50
q_learning, dyna_q, model_transfer:
  max_steps: auto
cmaes, snes, xnes:
  population: 100
q_learning:
  episodes_per_generation: 100

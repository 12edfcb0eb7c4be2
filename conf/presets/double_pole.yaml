all:
  stop_when_solved: true
  generations: 1000
  hidden: 6
  bias: false
  kind: real
  low: -1
  high: 1
cmaes, snes, xnes, pgpe, cem:
  restart_after: 30
cmaes:
  population: 10
  min_step_size: 0.25

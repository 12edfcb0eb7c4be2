format: 1
method:
  _target_: neuroevo.evolution.ga.GA
  stop_when_solved: false
  trials: 1
  population: 10
  selection: truncation
  parents: 0.2
  elites: null
  tournament_size: 2
  best_share: 2.0
  ranking_bias: 0.9
  crossover: 0.2
  crossover_kind: one_point
  mutation: 0.05
  mutation_kind: null
  sigma: 0.3
net:
  _target_: neuroevo.controllers.networks.Elman
  hidden: 6
  activation: sigmoid
  bias: false
genome:
  kind: bits
  bits: 8
  low: -4.0
  high: 4.0
  gray: false
world:
  _target_: neuroevo.worlds.corridor.Corridor
  goal_terminates: true
  step_limit: 32
  fitness_discount: 0.8
  observation: binary
  observe_goal: false
  action_code: binary
case:
  tasks:
  - start: 1
    goal: 11
  - start: 3
    goal: 0
fitness: null
runs: 2
seed: 0
generations: 4
episodes: null
engine: auto
device: cpu
start_from: /earlier

format: 1
method:
  _target_: neuroevo.evolution.ga.GA
  stop_when_solved: false
  trials: 10
  population: 16
  selection: truncation
  parents: 0.2
  elites: null
  tournament_size: 2
  best_share: 2.0
  ranking_bias: 0.9
  crossover: 0.2
  crossover_kind: one_point
  mutation: null
  mutation_kind: null
  sigma: 0.3
net:
  _target_: neuroevo.controllers.networks.MLP
  hidden: 1
genome:
  kind: bits
  bits: 8
  low: -4.0
  high: 4.0
  gray: false
world:
  _target_: neuroevo.worlds.gym.gym_world
  id: RichLake-v0
  module: environments
  observation: one_hot
case:
  tasks:
  - {}
fitness: null
runs: 2
seed: 0
generations: 2
episodes: null
engine: auto
device: cpu
start_from: null

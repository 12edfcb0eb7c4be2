format: 1
method:
  _target_: neuroevo.evolution.garl.Garl
  stop_when_solved: false
  trials: 5
  archive: 4
  recall: 2
  population: 6
  mutation: 0.021739130434782608
  children: 4
  crossover: 0.8
  crossover_kind: one_point
net: null
genome:
  kind: bits
  bits: 8
  low: -4.0
  high: 4.0
  gray: false
world:
  _target_: neuroevo.worlds.mazes.SuttonMaze
  start:
  - 2
  - 0
  goal:
  - 0
  - 8
  step_limit: 100
  observation: one_hot
  observe_goal: false
  near_misses: true
case:
  tasks:
  - goal:
    - 0
    - 8
  - goal:
    - 5
    - 4
fitness: null
runs: 2
seed: 0
generations: 4
episodes: null
engine: auto
device: cpu
start_from: null

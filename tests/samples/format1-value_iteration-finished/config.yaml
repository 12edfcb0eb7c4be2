format: 1
method:
  _target_: neuroevo.learning.planners.ValueIteration
  discount: 1.0
  tolerance: 1.0e-12
  max_sweeps: null
  order: auto
net: null
genome:
  kind: bits
  bits: 8
  low: -4.0
  high: 4.0
  gray: false
world:
  _target_: neuroevo.worlds.mazes.PitMaze
  start:
  - 2
  - 0
  goal:
  - 0
  - 8
  pits:
  - - 0
    - 2
  - - 4
    - 2
  - - 5
    - 2
  - - 3
    - 7
  - - 4
    - 7
  - - 5
    - 7
  step_limit: 1600
  observation: one_hot
  observe_goal: false
  near_misses: true
case:
  tasks:
  - stay: 0.5
  - stay: 0.9
fitness: null
runs: 2
seed: 0
generations: null
episodes: null
engine: auto
device: cpu
start_from: null

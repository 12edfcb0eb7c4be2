format: 1
method:
  _target_: neuroevo.hybrids.eql.EQL
  archive: 100
  recall: 10
  learning_rate: 0.3
  discount: 0.3
  exploration: epsilon_greedy
  epsilon: 0.1
  temperature: 0.1
  population: 10
  crossover: 0.8
  selection: truncation
  tournament_size: 2
  trials: 5
  first_value: null
net: null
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
  - start: 7
    goal: 15
  - start: 1
    goal: 11
fitness: null
runs: 2
seed: 0
generations: 4
episodes: null
engine: auto
device: cpu
start_from: null

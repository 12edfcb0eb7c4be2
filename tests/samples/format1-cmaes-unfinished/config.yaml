format: 1
method:
  _target_: neuroevo.evolution.strategies.CMAES
  stop_when_solved: false
  trials: 1
  population: 10
  step_size: null
  restart_after: 0
  min_step_size: null
  separable: false
net:
  _target_: neuroevo.controllers.networks.MLP
  hidden: 2
  activation: sigmoid
  bias: false
genome:
  kind: real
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

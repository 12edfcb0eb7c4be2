format: 1
method:
  _target_: neuroevo.learning.q_learning.QLearning
  max_steps: 10000
  episodes_per_generation: null
  learning_rate: 0.3
  discount: 0.3
  exploration: epsilon_greedy
  epsilon: 0.1
  temperature: 0.1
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
generations: null
episodes: 4
engine: auto
device: cpu
start_from: null

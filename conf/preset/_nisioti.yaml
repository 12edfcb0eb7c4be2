# @package _global_
# What the methods of Nisioti et al. (arXiv 2610.01583) share. A section is named for the methods that it holds for.
preset:
  all:
    runs: 10
    generations: 200
    conditions: continual
    task_signal: false
    net: mlp
    hidden: [16, 16]
    activation: relu
    kind: real
    population: 512
    trials: 3
    common_noise: false
    test_episodes: 10
    stop_when_solved: false
  ga:
    selection: plus
    parents: 0.5
    ties: children
    crossover: 0
    mutation: 1
    sigma: 0.5
    draw: normal
    spread: 0.1
    solution: centre
  focusing_ga:
    sigma: 0.5
    solution: centre
  es:
    sigma: 0.1
    centre_rate: 0.05
    shaping: standardised
    update: sgd
    solution: centre
  worlds:
    mountain_car:
      settings: {step_limit: 500}
      instead: {ga: focusing_ga}

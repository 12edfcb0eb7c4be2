# What a method takes on any world, in place of its parts' defaults and of what a world sets for several methods.
# A section is named for the methods that it holds for. `life` is any method with method.evaluator=life.
cmaes, snes, xnes, pgpe, cem, cosyne:
  kind: real
cosyne:
  mutation: 0.3  # a world's rate is meant for the GA, and may be for bits
garl:
  archive: 0
garl, eql:
  crossover: 0.8
garl, memory_ep, eql:
  trials: 5
life:  # real genes hold values of any size; they start and mutate close to 0, so as not to drown what is learned
  kind: real
  low: -0.001
  high: 0.001
  sigma: 0.0002
lamarck, darwin:
  population: 50
darwin:
  heritability: 0
monte_carlo:
  episodes: 2000
  max_steps: auto  # a greedy policy that loops learns nothing more from a longer episode
value_iteration, policy_iteration:
  runs: 1
  discount: 1  # the optimum is undiscounted, and the discount that suits a world's learners may favour another policy
es, ars, focusing_ga, memory_ga:
  kind: real
  draw: lecun
es, ars:
  spread: 0
  solution: centre

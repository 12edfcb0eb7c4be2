# A null follows the world and the method. `neuroevo evolve --help` lists the choices of each group.
defaults:
  - method: ga
  - net: auto
  - genome: auto
  - world: corridor
  - case: own
  - preset: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

runs: null
seed: 0
generations: null  # for each task
episodes: null  # for each task, of a method that learns alone
conditions: null  # (both) or only continual, or only scratch
task_signal: null  # (true) with false, the method is not told that the task has changed
fitness: null  # your own function of an outcome: fitness._target_=my_module.my_fitness
engine: auto  # auto, fused or torch
device: cpu  # cpu or cuda
threads: null  # all cores, shared among the jobs that run at once
resume: null  # an earlier output folder, to go on in
trust: null  # with resume: the modules of your own code that the folder may import
start_from: null  # a file of weights for net; or an output folder, whose last population or table continual starts with
rank_by: area  # what orders the jobs of a sweep

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${job_folder:${hydra.job.num}}
  sweeper:
    params: {}
  job:
    chdir: false

# @package _global_
# The ES of Nisioti et al.'s lifelong benchmark; world and case choose the cell
defaults:
  - _nisioti
  - override /method: es
  - override /world: cartpole
  - override /case: offsets

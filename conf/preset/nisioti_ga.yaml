# @package _global_
# The GA of Nisioti et al.'s lifelong benchmark; world and case choose the cell
defaults:
  - _nisioti
  - override /method: ga
  - override /world: cartpole
  - override /case: offsets

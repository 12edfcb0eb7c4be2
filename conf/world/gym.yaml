# A Gymnasium environment (world.id); one with a transition table suits every method
_target_: neuroevo.worlds.gym.gym_world
id: null
options: null  # keywords for gymnasium.make: 'world.options={is_slippery:false}'
module: null  # imported first, if it registers the environment
step_limit: null  # (the environment's, or else 1000)
observation: one_hot  # for an environment with a table: one_hot, binary or walls
reward_threshold: null  # (the environment's) the mean return that counts as solved, or false for none
raw_spaces: false  # true leaves uint8 pictures at 0 to 255, and takes action bounds such as 3e38 at their word
table: checked  # or trusted: P is used as it stands, unless a short walk contradicts it

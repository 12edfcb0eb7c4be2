# Keeps the dynamics it has seen from task to task, and plans its exploration and its path from them
defaults: [_single_learner, _self_]
name: model_transfer
_target_: neuroevo.learning.model_transfer.ModelTransfer
discount: null  # (the world's, or else 0.99)
hoped_reward: null  # (the best seen) it explores until an ending pays this much, or nothing is left to try

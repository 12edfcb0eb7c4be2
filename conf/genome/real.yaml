# Weights as real numbers
defaults: [auto, _self_]
kind: real

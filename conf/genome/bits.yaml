# Weights quantised to a few bits each
defaults: [auto, _self_]
kind: bits

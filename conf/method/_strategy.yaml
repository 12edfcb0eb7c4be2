# What the evolution strategies share
defaults: [_searcher, _self_]
restart_after: null  # (0, never) start afresh after this many generations without a better fitness

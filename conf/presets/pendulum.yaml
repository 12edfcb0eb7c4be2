all: {generations: 100, low: -1, high: 1, physics_range: 1.5}

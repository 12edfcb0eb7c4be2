all: {generations: 100, offset_scale: 0.1, physics_range: 1.5}

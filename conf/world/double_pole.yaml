# Balance two poles on one cart, with or without seeing the velocities
_target_: neuroevo.worlds.double_pole.DoublePole
velocities: true  # false also brings the damping fitness and the generalisation test
cart_mass: 1.0  # kg
long_mass: 0.1
short_mass: 0.01
long_half_length: 0.5  # m
short_half_length: 0.05
hinge_friction: 2.0e-6
gravity: 9.8
force: 10.0  # N, the most each way
track: 2.4  # m each way
start_angle: 4.0  # degrees, of the long pole
max_angle: 36.0
step_limit: null  # (100,000 with velocities, 1,000 without)

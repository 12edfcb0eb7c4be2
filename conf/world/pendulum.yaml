# Swing up a rod and hold it there, as in Gymnasium's Pendulum-v1
_target_: neuroevo.worlds.control.pendulum.Pendulum
mass: 1.0  # kg
length: 1.0  # m
gravity: 10.0
torque: 2.0  # N m, the most each way
top_spin: 8.0  # rad/s
time_step: 0.05  # s
step_limit: 200

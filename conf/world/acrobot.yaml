# Swing up a chain of two links, as in Gymnasium's Acrobot-v1
_target_: neuroevo.worlds.control.acrobot.Acrobot
upper_mass: 1.0  # kg
lower_mass: 1.0
inertia: 1.0  # kg m^2, of each link
gravity: 9.8
torque: 1.0  # N m, at the middle joint
time_step: 0.2  # s
step_limit: 500

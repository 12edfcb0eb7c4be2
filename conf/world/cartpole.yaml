# Balance a pole on a cart, as in Gymnasium's CartPole-v1
_target_: neuroevo.worlds.cartpole.CartPole
cart_mass: 1.0  # kg
pole_mass: 0.1
half_length: 0.5  # m, of the pole
gravity: 9.8
force: 10.0  # N, of a push
time_step: 0.02  # s
track: 2.4  # m each way
max_angle: 12.0  # degrees
step_limit: 500

# Drive a weak car out of a valley, as in Gymnasium's MountainCar-v0
_target_: neuroevo.worlds.control.mountain_car.MountainCar
force: 0.001
gravity: 0.0025
top_speed: 0.07
goal: 0.5  # the flag's position, from -1.2 to 0.6
step_limit: null  # (200)

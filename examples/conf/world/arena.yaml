_target_: robot.Arena
door_width: 0.25

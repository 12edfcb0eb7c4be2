"""Finds what a user's code keeps, draws or reads outside its arguments, which no trace or batch can honour."""

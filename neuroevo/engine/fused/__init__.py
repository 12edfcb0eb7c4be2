"""Traces a controller and a world into machine code that plays one episode in each vector lane."""

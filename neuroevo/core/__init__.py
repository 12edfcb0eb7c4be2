"""What everything else builds on: the world interface, random streams, kernels, settings and errors."""

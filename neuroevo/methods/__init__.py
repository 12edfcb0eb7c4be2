"""The interface that every method implements, and the parts that families of methods share."""

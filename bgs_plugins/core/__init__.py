"""The path of a frame through a subtractor, and what it asks of a method's model."""

"""The fine stage, which finds the objects that are too small for a method's working size."""

"""What random scenes are about. Each function adds one subject to a scene's `Objects`."""

"""The scene stage: camera motion, exposure and changes of the whole view."""

"""Reading and writing frames: videos, images, stacks, cameras and streams."""

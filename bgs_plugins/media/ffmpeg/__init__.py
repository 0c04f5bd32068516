"""Everything that needs FFmpeg, through PyAV. It is imported only once there is video."""

"""`kde`: a kernel `density` over recent `samples` of each pixel."""

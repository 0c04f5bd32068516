"""What `initialize` needs: a sample of a recording, and the background that it shows."""

"""`subsense`: `samples` of colour and texture, with `feedback` on thresholds and updates."""

"""Many replies at once. reference.roll_out writes one, plainly, and is the place to start."""

"""From members' scores to one probability: calibrate, select and predict."""

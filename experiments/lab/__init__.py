"""Running many small trainings and comparing them: the parts of compare.py and the two studies."""

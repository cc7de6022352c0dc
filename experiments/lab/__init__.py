"""Running many small trainings, and showing them: the parts of compare, report and the studies."""

"""The parts of compare.py: training many small runs, and the statistics of their seeds."""

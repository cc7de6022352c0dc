"""Training many small runs, for compare.py."""

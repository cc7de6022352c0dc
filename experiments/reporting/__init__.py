"""Reading the folders of runs, and drawing them, for compare.py and report.py."""

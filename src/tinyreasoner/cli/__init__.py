"""The command line: flags and recipes, the prompt, and the tables that the scripts print."""

"""What the scripts need around their loops: flags, batches, a folder, logs and processes."""

"""What a training run needs around its loop: batches, optimizers, a folder and its logs."""

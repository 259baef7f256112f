"""Every operation: its inference, its traits and its portable compositions."""

"""What every layer shares: errors, files, statistics, submissions and results."""

"""Jobs that only join the other packages."""

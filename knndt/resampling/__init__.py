"""Which rows train and which score."""

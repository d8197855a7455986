"""From cells to roles and kinds: the target, the features, the groups and what is left out."""

"""Our KNN and decision tree, and the steps that prepare columns for them."""

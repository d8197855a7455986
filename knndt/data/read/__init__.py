"""From a file to its cells, and what the file declares about them."""

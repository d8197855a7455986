"""What is asked of a study, and how it is read from a file or the command line."""

"""From a user's file to a typed dataset."""

"""From cells to numbers, categories, dates and gaps, alike for training rows and new ones."""

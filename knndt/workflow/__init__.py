"""What the commands do: launch studies, export models, predict."""

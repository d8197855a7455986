"""Where units of work run: threads, forks or a Dask cluster."""

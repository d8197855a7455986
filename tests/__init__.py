"""A regular package, since some libraries install a `tests` of their own, which would hide this one."""

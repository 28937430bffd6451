"""Where everything that is not ours runs."""

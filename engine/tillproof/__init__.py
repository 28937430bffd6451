"""tillproof. Its public surface is the command line; every module is private."""

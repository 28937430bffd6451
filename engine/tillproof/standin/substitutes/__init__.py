"""In an exported test, each of these takes the place of a module that needs a library. They do no more than it uses."""

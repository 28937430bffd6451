"""What a model is shown of a shop, and how its reply becomes a patch. Nothing here judges one."""

"""What the stores have in common, whichever server they stand on."""

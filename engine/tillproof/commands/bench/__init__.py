"""`tillproof bench`: each module measures one thing, side by side in one run."""

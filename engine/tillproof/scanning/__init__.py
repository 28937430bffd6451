"""Many runs against one shop give one search."""

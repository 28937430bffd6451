"""Pure rules: what a run records, how it is judged, and what counts as a proof. No I/O, no clock."""

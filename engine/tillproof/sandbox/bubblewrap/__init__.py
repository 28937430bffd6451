"""The default sandbox: bubblewrap, showing the machine's own programs."""

"""The host: where files live, and which programs are installed."""

"""The checks that the simulators rest on, as one suite that runs against a simulator or a provider's sandbox."""

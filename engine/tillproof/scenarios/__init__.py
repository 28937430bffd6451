"""What buyers, the merchant and the provider do in a run, as data."""

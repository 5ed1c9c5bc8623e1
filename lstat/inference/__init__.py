"""What the estimates are worth: errors, bands, bandwidth, tests, diagnostics, forecasts."""

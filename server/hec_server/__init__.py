"""`hec-server`: holds datasets, runs plans and shares their tasks out."""

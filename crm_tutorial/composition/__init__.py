"""Tasks built from parts."""

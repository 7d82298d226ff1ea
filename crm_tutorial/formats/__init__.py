"""Machines as files: our own TOML, and the task files of research code."""

"""The specification editor, and the text in which it shows a machine."""

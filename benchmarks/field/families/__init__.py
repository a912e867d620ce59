"""The launches of each package, through its own wrappers."""

"""Functions that build the cases, one file for each family. cases.py lists the cases."""

"""Lets the study notebooks ship in the package, as `dementia_nb.notebooks`."""

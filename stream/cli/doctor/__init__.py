"""The checks of `defectwatch doctor`."""

"""What is kept: the stores, the forms that things are stored in, and backups."""

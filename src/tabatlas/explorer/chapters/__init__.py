"""What each chapter of the guide computes, as plain data."""

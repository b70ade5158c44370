"""What is shown for each kind of question."""

"""What is read: tables in the terminal, the report and its sheets."""

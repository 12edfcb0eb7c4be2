"""What a folder keeps of a user's code, to tell later whether it still does the same."""

"""Reading dates and times from words, and writing them back."""

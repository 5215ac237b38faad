"""Getting replies to people, each exactly once."""

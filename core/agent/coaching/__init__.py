"""More help for a small model: code picks the tool, shortens the prompt and checks the reply."""

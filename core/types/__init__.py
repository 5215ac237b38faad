"""What the parts hand to each other: messages, events, replies and audiences."""

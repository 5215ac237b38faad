"""The team's chat as knowledge: read live, indexed where an admin chose so, and team notes."""

"""Behavioural cases for the whole agent."""

from pathlib import Path

SHIPPED = sorted((Path(__file__).parent / "cases").glob("*.jsonl"))

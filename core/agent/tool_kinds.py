"""The built-in tools whose results the planner and the coaching know how to read."""

ARITHMETIC = ("calculator", "unit_converter")  # a figure, which follows from the arguments alone
SEARCHES = ("web_search", "wikipedia", "search_docs", "retrieve_chunks")  # passages, or none

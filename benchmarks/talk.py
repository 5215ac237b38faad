"""Made-up messages for the benchmarks."""

_ASKS = (
    "Explain {} in simple terms",
    "Write a two-line poem about {}",
    "Give me three tips on {}",
    "Draft a friendly message to my team about {}",
    "What are common mistakes with {}?",
    "Suggest a title for a talk on {}",
    "How would you teach {} to a beginner?",
)
_TOPICS = (
    *("recursion", "code review", "unit testing", "time management", "public speaking"),
    *("database indexes", "giving feedback", "git rebase", "onboarding", "caching"),
    *("regular expressions", "writing documentation", "pair programming", "error handling"),
    *("running meetings", "naming variables", "hash tables", "remote work", "refactoring"),
)


def direct_question(number: int) -> str:
    """One that needs no tool. There are 133, in turn."""
    return _ASKS[number % len(_ASKS)].format(_TOPICS[number % len(_TOPICS)])


# A fact's key and value, how it is told, and how it is asked for later.
FACTS = (
    ("location", "Porto", "I live in Porto", "Where do I live?"),
    ("allergy", "peanuts", "I am allergic to peanuts", "What am I allergic to?"),
    ("dog_name", "Biscuit", "My dog is called Biscuit", "What is my dog's name?"),
    ("job", "data engineer", "I work as a data engineer", "What is my job?"),
)

# A question, the call that answers it, and the answer.
TOOL_TURNS = (
    ("What is 15% of 2850?", "calculator", {"expression": "15% of 2850"}, "That is 427.5."),
    (
        "How many kilometres is 26.2 miles?",
        "unit_converter",
        {"value": 26.2, "from_unit": "mile", "to_unit": "km"},
        "26.2 miles is about 42.16 km.",
    ),
)

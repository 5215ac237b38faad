from core.evals.conversations import Conversation, evaluate_conversations

RAVENS = "Ravens can live for more than twenty years in the wild, and far longer in the Tower."
ROWS = [
    Conversation(
        said=[
            "Tell me about ravens",
            "Ravens are large birds.",
            "Why?",
            "Luck.",
            "How long do they live?",
        ],
        passages=[RAVENS],
    ),
    Conversation(
        said=["hi"], passages=["The canteen serves soup from noon until two every weekday."]
    ),
]


async def test_evidence_counts_only_where_it_reached_the_request(services, model):
    report = await evaluate_conversations(services.settings, ROWS)
    assert (report.evidence, report.first_answer, report.repeated) == (0.5, 1, None)
    assert 500 < report.mean_characters < 4000
    assert not model.requests

import json

import pytest

from core.base.errors import CorvidError
from core.evals.docs import Article, PageQuestion, evaluate_docs, evaluate_pages
from core.evals.locomo import read_locomo
from core.evals.memory import evaluate_memory
from core.text.jsonl import read_jsonl
from tests.sample_files import pdf


async def test_memory_eval_counts_answerable_questions_and_leaves_no_data(services, tmp_path):
    turns = [
        {"dia_id": "D1:1", "speaker": "Ada", "text": "I keep bees."},
        {"dia_id": "D1:2", "speaker": "Ben", "text": "word " * 300},
    ]
    conversation = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
    qa = [
        {"question": "What does Ada keep?", "evidence": ["D1:1; D1:2"], "category": 1},
        {"question": "What does Ben keep?", "evidence": ["D1:1"], "category": 5},
        {"question": "Who?", "evidence": ["D9:9"], "category": 2},
    ]
    file = tmp_path / "locomo.json"
    file.write_text(json.dumps([{"sample_id": "one", "conversation": conversation, "qa": qa}]))
    report = await evaluate_memory(services.settings, read_locomo(file))
    assert (report.questions, report.recall_at_10, report.recall_in_200_words) == (1, 1, 0.5)
    assert not list(services.settings.home.glob("*.db"))


@pytest.mark.parametrize("content", ["", "{}", "[1]", '[{"sample_id": 1}]'])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(CorvidError, match=r"other\.json"):
        read_locomo(tmp_path / "other.json")


@pytest.mark.slow
async def test_document_search_keeps_its_accuracy(services, shared_data):
    articles = read_jsonl(shared_data / "articles.jsonl", Article)
    report = await evaluate_docs(services.settings, articles)
    assert report.top_1 >= 0.96
    assert report.top_3 >= 0.99


async def test_pages_are_counted_from_zero_and_only_on_the_pdfs_at_hand(services, tmp_path):
    (tmp_path / "acme.pdf").write_bytes(pdf("Acme sells anvils.", "Acme employs 40 people."))
    questions = [
        PageQuestion(doc_name=name, question=question, evidence=[{"evidence_page_num": 1}])
        for name, question in [
            ("acme", "How many people does Acme employ?"),
            ("acme", "What does Acme sell?"),
            ("zenith", "What does Zenith sell?"),
        ]
    ]
    report = await evaluate_pages(services.settings, questions, tmp_path)
    assert (report.documents, report.questions, report.top_1, report.top_8) == (1, 2, 0.5, 1)
    with pytest.raises(CorvidError, match="name of a PDF"):
        await evaluate_pages(services.settings, questions[2:], tmp_path)

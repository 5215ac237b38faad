"""Refit the grounding weights that ship: `python -m core.agent.critic FILE`."""

import sys
from pathlib import Path

from core.agent.critic.fitting import LabelledCase, fit
from core.agent.critic.grounding import measure
from core.agent.critic.risk import WEIGHTS_PATH
from core.text.jsonl import read_jsonl

if len(sys.argv) != 2:
    sys.exit(__doc__)
cases = read_jsonl(Path(sys.argv[1]), LabelledCase)
measured = [(case, measure(case.question, case.answer, case.evidence)) for case in cases]
model = fit([(case, answer) for case, answer in measured if answer])
WEIGHTS_PATH.write_text(model.model_dump_json(indent=2) + "\n")

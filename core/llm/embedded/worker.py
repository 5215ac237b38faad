"""The child process that holds the model: `prepare MODEL` or `serve MODEL`.

mistralrs holds the interpreter's lock for seconds while it loads, which would stop the event loop
even from a thread. Jobs and their results are JSON lines. The child ends when its input closes.
"""

import json
import os
import sys
import threading
from typing import Any

from core.base.errors import CorvidError
from core.llm.embedded import weights

# Each remembered prompt costs about 200 kB a token with the 1.7B model.
REMEMBERED_PROMPTS = 4


class Worker:
    def __init__(self) -> None:
        # mistralrs logs to standard output, so results get a descriptor of their own.
        self._results = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self._writing = threading.Lock()
        self._wanted: set[int] = set()
        self._runner: Any = None

    def run(self, mode: str, model: str) -> None:
        reader = threading.Thread(target=self._read_jobs)
        reader.start()
        try:
            if mode == "prepare":
                weights.prepare(model)
            else:
                self._load(model)
        except CorvidError as error:
            self._send(error=str(error))
        except Exception as error:
            self._send(error=f"The embedded model {model} could not be loaded.", detail=str(error))
        else:
            self._send(ready=True)
        reader.join()

    def _load(self, model: str) -> None:
        from mistralrs import Runner, Which

        which: Any = Which.Plain(
            model_id=str(weights.folder_of(model)), from_uqff=weights.WEIGHTS_FILE
        )
        self._runner = Runner(which, prefix_cache_n=REMEMBERED_PROMPTS, token_source="none")

    def _read_jobs(self) -> None:
        for line in sys.stdin:
            job = json.loads(line)
            if "request" in job:
                self._wanted.add(job["id"])
                threading.Thread(target=self._generate, kwargs=job, daemon=True).start()
            else:
                self._wanted.discard(job["id"])
        os._exit(0)  # An ordinary exit would wait for mistralrs's threads.

    def _generate(self, id: int, request: dict[str, Any]) -> None:
        from mistralrs import ChatCompletionRequest

        try:
            asked = ChatCompletionRequest(model="default", stream=True, **request)
            for chunk in self._runner.send_chat_completion_request(asked):
                if id not in self._wanted:
                    return  # Dropping the iterator stops the generation.
                self._send(id=id, chunk=_as_json(chunk))
            self._send(id=id)
        except Exception as error:
            self._send(id=id, error=str(error))

    def _send(self, **result: object) -> None:
        with self._writing:
            try:
                print(json.dumps(result), file=self._results, flush=True)
            except BrokenPipeError:
                os._exit(0)


def _as_json(chunk: Any) -> dict[str, Any]:
    choice, usage = chunk.choices[0], chunk.usage
    delta = {"content": choice.delta.content, "reasoning": choice.delta.reasoning_content}
    counts = usage and {
        name: getattr(usage, name) for name in ("prompt_tokens", "completion_tokens")
    }
    return {"choices": [{"delta": delta, "finish_reason": choice.finish_reason}], "usage": counts}


if __name__ == "__main__":
    Worker().run(*sys.argv[1:])

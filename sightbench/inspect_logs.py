"""Our questions for Inspect, and the submission in one of its logs.

Both come from an ordinary run of a stand-in model, which lists the questions or gives the logged
replies. So the prompts and the reading of replies are those of a served model.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sightbench import api
from sightbench.adapters.vlm.connection import reply_in_completion
from sightbench.adapters.vlm.model import Answer, Vlm
from sightbench.adapters.vlm.prompts import Question
from sightbench.adapters.vlm.replies import Reply, Tally
from sightbench.core import files
from sightbench.core.errors import SightbenchError, listed, needing_packages
from sightbench.core.submission import Submission

_RECORDED = {"temperature", "top_p", "seed", "max_tokens", "logprobs", "system_message"}
_RECORDED |= {"reasoning_effort", "reasoning_tokens"}


class _StandIn(Vlm):
    """`completions` are by a question's id. Without them, it only lists the questions."""

    def __init__(
        self,
        name: str,
        settings: dict[str, Any],
        examples: int,
        completions: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(name, settings, examples)
        self.questions: dict[str, Question] = {}
        self._completions = completions
        self.revision = listed(sorted({c["model"] for c in (completions or {}).values()})) or None

    def before_run(self, questions: int) -> None:
        self._tally = Tally()

    def _ask(self, question: Question) -> Answer:
        reply = self._reply(question)
        answer = reply.probabilities(question.prompt.options)
        self._tally.replies.append((reply, answer is not None))
        return answer

    def _reply(self, question: Question) -> Reply:
        identifier = files.digest([question.prompt.text, question.shown])[:16]
        if self._completions is None:
            self.questions[identifier] = question
            return Reply(text="")
        reply = reply_in_completion(
            self._completions.get(identifier), question.prompt.options, True
        )
        if reply is None:
            raise SightbenchError(
                f"The log has no reply to the question {identifier}. Finish it with `inspect "
                "eval-retry`. For a subset, give -T quick=true, not --limit. A log is read by the "
                "version of sightbench that wrote it."
            )
        return reply


def questions_of(request: Mapping[str, Any]) -> dict[str, Question]:
    """`request` has the number of `examples`, and the arguments of `run`."""
    model = _StandIn("Inspect", {}, request["examples"])
    api.run(model, **request["run"])
    return model.questions


def submission_of(
    request: Mapping[str, Any], completions: Mapping[str, Any], name: str, settings: dict[str, Any]
) -> Submission:
    return api.run(_StandIn(name, settings, request["examples"], completions), **request["run"])


def completion_of(output: Any) -> dict[str, Any]:
    """Inspect's `ModelOutput`, as a chat server would have sent it."""
    choices = []
    for choice in output.choices[:1]:
        parts = choice.message.content_list
        thoughts = "".join(part.reasoning for part in parts if part.type == "reasoning")
        choices.append(
            {
                "message": {"content": choice.message.text, "reasoning": thoughts},
                "finish_reason": choice.stop_reason.removeprefix("model_"),
                "logprobs": choice.logprobs and choice.logprobs.model_dump(),
            }
        )
    return {"model": output.model, "choices": choices}


def read_log(path: files.StrPath, data_dir: files.StrPath | None = None) -> Submission:
    with needing_packages("A log of Inspect"):
        from inspect_ai.log import read_eval_log
    try:
        unused = {"events", "store", "attachments"}
        log = read_eval_log(Path(path).expanduser(), exclude_fields=unused)
    except Exception as error:  # Its readers raise all kinds.
        raise SightbenchError(f"{path} is no log of Inspect that can be read ({error}).") from error
    if (request := (log.eval.metadata or {}).get("sightbench")) is None:
        raise SightbenchError(f"{path} is a log of {log.eval.task}, which is no task of ours.")
    samples: Sequence[Any] = log.samples or ()
    if any(sample.epoch > 1 for sample in samples):
        raise SightbenchError(f"{path} has several epochs, and we score one. Leave out --epochs.")
    if data_dir is not None:
        request["run"]["data_dir"] = data_dir
    settings = log.eval.model_generate_config.model_dump(include=_RECORDED, exclude_none=True)
    settings |= log.plan.config.model_dump(include=_RECORDED, exclude_none=True)
    settings["structured"] = log.plan.config.response_schema is not None
    settings["inspect_solvers"] = [step.solver for step in log.plan.steps]
    completions = {
        s.id: completion_of(s.output) for s in samples if s.output.choices and not s.error
    }
    return submission_of(request, completions, log.eval.model, settings)

"""The tracks as tasks of Inspect: `inspect eval sightbench/cvr --model PROVIDER/MODEL`.

Each takes `examples`, `structured`, and the arguments of `sightbench.run`, such as `config`.
"""

from __future__ import annotations

from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageUser,
    ContentImage,
    ContentText,
    GenerateConfig,
    ResponseSchema,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, mean, metric, scorer
from inspect_ai.solver import TaskState

from sightbench import api
from sightbench.adapters.vlm.connection import answer_format, data_url, reply_in_completion
from sightbench.adapters.vlm.prompts import PROMPTS
from sightbench.inspect_logs import completion_of, questions_of, submission_of


@task
def cvr(examples: int = 0, structured: bool = True, **options: Any) -> Task:
    return _task("cvr", examples, structured, options)


@task
def brightness(structured: bool = True, **options: Any) -> Task:
    return _task("brightness", 0, structured, options)


@task
def search(structured: bool = True, **options: Any) -> Task:
    return _task("search", 0, structured, options)


def _task(track: str, examples: int, structured: bool, options: dict[str, Any]) -> Task:
    request = {"examples": examples, "run": {"track": track, **options}}
    samples = []
    urls: dict[str, str] = {}  # A task's examples are in each of its questions, and are held once.
    for identifier, question in questions_of(request).items():
        content: list[Any] = []
        for part in question.parts:
            if isinstance(part, str):
                content.append(ContentText(text=part))
            else:
                url = urls.setdefault(url := data_url(part), url)
                content.append(ContentImage(image=url, detail="high"))
        samples.append(Sample([ChatMessageUser(content=content)], id=identifier))
    schema = answer_format(PROMPTS[track].options)["json_schema"]["schema"]
    answer = ResponseSchema(name="answer", json_schema=schema, strict=True)
    return Task(
        samples,
        scorer=answered(PROMPTS[track].options),
        metrics=[mean(), track_scores(request, len(samples))],
        config=GenerateConfig(temperature=0, response_schema=answer if structured else None),
        metadata={"sightbench": request},
        version=PROMPTS[track].version,
    )


@scorer(metrics=[mean()])
def answered(options: str) -> Scorer:
    """Whether a reply names an option. Most of our scores exist only for all replies together."""

    async def score(state: TaskState, target: Target) -> Score:
        completion = completion_of(state.output)
        reply = reply_in_completion(completion, options, likelihoods=True)
        chances = reply.probabilities(options) if reply else None
        letter = options[chances.index(max(chances))] if chances else None
        return Score(value=int(letter is not None), answer=letter, metadata=completion)

    return score


@metric
def track_scores(request: dict[str, Any], questions: int) -> Metric:
    """What `sightbench score` gives, once every question has its reply."""

    def compute(scores: list[SampleScore]) -> Any:
        if len(scores) < questions:
            return {}
        completions = {str(each.sample_id): each.score.metadata for each in scores}
        result = api.score(submission_of(request, completions, "Inspect", {}))
        return {name: score.value for name, score in result.scores.items()}

    return compute

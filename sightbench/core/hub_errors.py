"""The one place where a failure of the Hugging Face Hub's client becomes a message for the user."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sightbench.core.errors import SightbenchError

_LOG_IN = "Check the name, and log in with a token that has access: `hf auth login`, or HF_TOKEN."
_FIXES = {401: _LOG_IN, 403: _LOG_IN, 404: _LOG_IN, 429: "Wait for the Hub's limit to pass."}


class HubError(SightbenchError):
    """`status` is the HTTP status of the Hub's answer, and None if it gave none."""

    status: int | None = None


@contextmanager
def hub_errors(
    subject: str, fixes: Mapping[int, str] = {}, otherwise: str = "Try again later."
) -> Iterator[None]:
    """`subject` says what could not be done. `fixes` has advice by HTTP status."""
    import httpx2
    from huggingface_hub import errors

    try:
        yield
    except errors.LocalTokenNotFoundError:
        raise HubError(f"{subject}: you are not logged in. {fixes.get(401, _LOG_IN)}") from None
    except errors.OfflineModeIsEnabled:
        raise HubError(f"{subject}: HF_HUB_OFFLINE is set. Unset it.") from None
    except errors.HFValidationError as error:
        raise HubError(f"{subject}: {error}") from None
    except SightbenchError:
        raise
    except Exception as error:
        cause: BaseException | None = error  # The client often wraps the request's own error.
        while cause and not isinstance(cause, httpx2.HTTPError | errors.OfflineModeIsEnabled):
            cause = cause.__cause__
        if cause is None:
            raise
        if not isinstance(cause, errors.HfHubHTTPError):
            raise HubError(
                f"{subject}: the Hub cannot be reached ({cause}). {otherwise}"
            ) from error
        status = cause.response.status_code
        said = (cause.server_message or cause.response.reason_phrase).strip().rstrip(".")
        fix = {**_FIXES, **fixes}.get(status, otherwise)
        refusal = HubError(f"{subject} (status {status}): {said}. {fix}")
        refusal.status = status
        raise refusal from error

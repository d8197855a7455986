"""Tries a request again while a server says that it is busy. One that is down or silent is not waited for.

MLflow's own retries have one count for both, take minutes to give up, and can create a run twice.
"""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from traceback import walk_tb
from typing import NamedTuple, TypeVar

from knndt.tracking.store import TIMEOUT_SECONDS

R = TypeVar("R")

TOO_MANY_REQUESTS = 429
BUSY = {408, TOO_MANY_REQUESTS, 500, 502, 503, 504}
FIRST_PAUSE_SECONDS = 0.1
LONGEST_ASKED_SECONDS = 60  # in all, for a request that a server has asked us to send later


class Refusal(NamedTuple):
    status: int
    retry_after: float | None = None  # in seconds


def causes(error: BaseException | None) -> list[BaseException]:
    return [error, *causes(error.__cause__ or error.__context__)] if error else []


def refusal_behind(error: BaseException) -> Refusal | None:
    """The HTTP answer that led to an error. MLflow's errors keep it only in their tracebacks."""
    from requests import Response
    from urllib3 import HTTPResponse
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    frames = [frame for cause in causes(error) for frame, _ in walk_tb(cause.__traceback__)]
    for value in (value for frame in reversed(frames) for value in list(frame.f_locals.values())):
        answer = value.raw if isinstance(value, Response) else value
        if isinstance(answer, HTTPResponse) and answer.status >= 400:
            with suppress(InvalidHeader):
                return Refusal(answer.status, Retry().get_retry_after(answer))
            return Refusal(answer.status)
    return None


def status_behind(error: BaseException) -> int | None:
    refusal = refusal_behind(error)
    return refusal.status if refusal else None


def with_retries(request: Callable[[], R], look_for_it: Callable[[], R | None] | None = None) -> R:
    """A server can fail after doing the work, so a request that creates gives a way to `look_for_it`."""
    waited = 0.0
    for attempt in count():
        started = time.monotonic()
        try:
            return request()
        except Exception as error:
            refusal = refusal_behind(error)
            if not refusal or refusal.status not in BUSY:
                raise
            pause = max(refusal.retry_after or 0, FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(1, 1.5))
            waited += time.monotonic() - started + pause
            # A proxy answers 502 or 503 for a server that is dead.
            was_asked = refusal.status == TOO_MANY_REQUESTS or refusal.retry_after is not None
            if waited > (LONGEST_ASKED_SECONDS if was_asked else TIMEOUT_SECONDS):
                raise
        time.sleep(pause)
        if look_for_it and refusal.status != TOO_MANY_REQUESTS and (found := look_for_it()):
            return found
    raise AssertionError

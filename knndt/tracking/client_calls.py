"""Ways to call MLflow's client: in parallel, page by page, and again if the server is busy."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from mlflow import MlflowClient, MlflowException

from knndt.tracking.retries import with_retries

T = TypeVar("T")
R = TypeVar("R")

PAGE = 250


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    failures: list[Exception] = []

    def guarded(item: T) -> R:
        if failures:  # else a frozen server would be waited for once more
            raise failures[0]
        try:
            return work(item)
        except Exception as error:
            failures.append(error)
            raise

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(guarded, items))


def pages(search: Callable[..., Any], **options: Any) -> Iterator[Any]:
    page = search(max_results=PAGE, **options)
    yield from page
    while page.token:
        page = search(max_results=PAGE, page_token=page.token, **options)
        yield from page


@contextmanager
def unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


class RetryingClient:
    """For the requests that do no harm if a server gets them twice."""

    def __init__(self, client: MlflowClient) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._client, name)
        return lambda *values, **options: with_retries(partial(method, *values, **options))

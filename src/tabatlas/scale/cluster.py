"""Fitting and predicting on a Dask cluster."""

import pickle
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Self

from tabatlas.core import progress, workers
from tabatlas.core.errors import AtlasError

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


class Cluster:
    """Within a `with` block, `fit` and `predict_file` give their work to a Dask cluster.

    The workers are sent the table and the model, and need the same version of tabatlas.

    Args:
        scheduler: An address such as "tcp://10.0.0.5:8786", or a `distributed.Client`, which is left open.
    """

    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        try:
            from distributed import Client
        except ImportError as error:
            raise AtlasError("A cluster needs Dask. Run: pip install distributed") from error
        if not isinstance(self._scheduler, str | Client) or not self._scheduler:
            raise AtlasError(f"{self._scheduler!r} is neither a Dask scheduler's address nor a distributed.Client.")
        with ExitStack() as stack:
            try:
                self._client: Any = self._scheduler
                if isinstance(self._scheduler, str):
                    self._client = stack.enter_context(
                        Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
                    )
                self._client.wait_for_workers(1, _WORKER_SECONDS)
            except (OSError, ValueError, TimeoutError) as error:
                raise AtlasError(f"No Dask cluster with a worker answers at {self._scheduler}: {error}") from error
            self._shared: tuple[object, Any] | None = None
            self._pending: set[Any] = set()
            self._has_ended = False
            stack.callback(self._cancel)
            stack.enter_context(workers.using(self))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: Any) -> None:
        self._stack.close()

    @property
    def count(self) -> int:
        """The number of workers."""
        return max(1, len(self._client.nthreads()))

    def map(self, function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> list[Any]:
        """What is shared is the result of a task, so each worker unpacks it once, and a lost copy is made again."""
        from distributed import KilledWorker

        with self._lock, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if self._shared is None or self._shared[0] is not shared:
                self._shared = shared, self._client.submit(_Parcel, pickle.dumps(shared), pure=False)
            jobs = (pickle.dumps((function, item)) for item in items)
            futures = [self._client.submit(_run, self._shared[1], job, pure=False) for job in jobs]
            self._pending.update(futures)
        try:
            answers = [pickle.loads(answer) for answer in self._client.gather(futures)]
        except KilledWorker as error:
            raise AtlasError(
                "Several workers died at the same piece of work. They may lack the memory for it."
            ) from error
        except Exception:
            if self._has_ended:  # As after Ctrl-C. This thread is to end too, and not report a fault.
                raise SystemExit from None
            raise
        finally:
            with self._lock:
                self._pending.difference_update(futures)
        progress.replay(event for _, events in answers for event in events)
        return [result for result, _ in answers]

    def _cancel(self) -> None:
        with self._lock:
            self._has_ended = True
            if self._pending:
                self._client.cancel(list(self._pending))
            self._shared = None


class _Parcel:
    """It travels packed, and is opened once by each worker that uses it."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._opened: list[Any] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._packed,)

    def content(self) -> Any:
        with self._lock:
            if not self._opened:
                self._opened.append(pickle.loads(self._packed))
        return self._opened[0]


def _run(parcel: _Parcel, job: bytes) -> bytes:
    """Jobs and answers are packed here, so that Dask does not take their tuples for tasks or their arrays read-only."""
    function, item = pickle.loads(job)
    with progress.recording() as events:
        result = function(parcel.content(), item)
    return pickle.dumps((result, events))
